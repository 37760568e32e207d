"""From a study's languages to a tokeniser's own codes, such as `de_DE` or `deu_Latn`."""

import re
from collections.abc import Collection
from typing import Any

from langcodes import Language
from langcodes.tag_parser import LanguageTagError

from freerun.errors import UserError
from freerun.models.pretrained.options import PretrainedOptions

LANGUAGE_TOKENS = {
    "mbart": re.compile(r"([a-z]{2}_[A-Z]{2})"),
    "m2m_100": re.compile(r"([a-z]{3}_[A-Z][a-z]{3})"),  # NLLB's
    "marian": re.compile(r">>(\w+)<<"),
}


def language_tokens(tokenizer: Any, family: str) -> dict[str, str]:
    """The token of each language code. Most models have none."""
    if family not in LANGUAGE_TOKENS:
        return {}
    if hasattr(tokenizer, "lang_code_to_token"):  # M2M-100
        return dict(tokenizer.lang_code_to_token)
    found = map(LANGUAGE_TOKENS[family].fullmatch, tokenizer.get_vocab())
    return {match[1]: match[0] for match in found if match}


def code_for(language: str, codes: Collection[str], options: PretrainedOptions) -> str:
    """The one of `codes` that means this language, or its stand-in."""
    wanted = options.languages.get(language, language)
    found = matching(wanted, codes)
    if len(found) == 1:
        return found[0]
    name = wanted if wanted == language else f"{wanted}, the stand-in for {language}"
    problem = "has several codes for" if found else "lacks"
    raise UserError(
        f"{options.pretrained} {problem} the language {name}. Name a stand-in with "
        f"`languages: {{{language}: CODE}}`, from: {', '.join(sorted(found or codes))}."
    )


def matching(language: str, codes: Collection[str]) -> list[str]:
    if language in codes:
        return [language]
    name, script = identity(language)
    same = [code for code in codes if identity(code)[0] == name]
    return [code for code in same if identity(code)[1] == script] or same


def identity(code: str) -> tuple[str | None, str | None]:
    """A code's language, and its script or else the language's usual one."""
    try:
        tag = Language.get(code).prefer_macrolanguage()
    except LanguageTagError:
        return code, None
    return tag.language, tag.maximize().script
