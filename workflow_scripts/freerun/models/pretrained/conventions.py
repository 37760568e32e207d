"""How a Hugging Face model expects to be used for a task: its prefix, tokens and search."""

import re
from dataclasses import dataclass
from typing import Any

from freerun.errors import UserError
from freerun.models.pretrained.languages import code_for, identity, language_tokens, matching
from freerun.models.pretrained.options import Framing, PretrainedOptions
from freerun.options import Task

SAME_MEANING = {
    "num_beams": "beam",
    "length_penalty": "length_penalty",
    "no_repeat_ngram_size": "no_repeat_ngram",
}


@dataclass(frozen=True)
class Usage:
    task_name: str  # as in `task_specific_params`
    parameters: dict[str, Any]  # the model's own for this task
    prefix: str
    target_token: str | None = None  # the language token that begins each output
    order_token: str | None = None  # Marian's, which begins each source and names the target


def usage_of(
    tokenizer: Any,
    config: dict[str, Any],
    options: PretrainedOptions,
    languages: tuple[str, str],
    task: Task,
) -> Usage:
    """Also sets the tokeniser's languages, and refuses those that it lacks."""
    tasks = config.get("task_specific_params") or {}
    name = "summarization" if task == "summarization" else direction(tasks, options, languages)
    parameters = tasks.get(name, {})
    prefix = parameters.get("prefix", "") if options.prefix is None else options.prefix
    tokens = language_tokens(tokenizer, config["model_type"])
    if config["model_type"] == "marian":
        declared = tokenizer.source_lang, None if tokens else tokenizer.target_lang
        for language, code in zip(languages, declared, strict=True):
            if code and len(code) == 2:  # a longer code may name a group of languages
                code_for(language, [code], options)
        order = tokens[code_for(languages[1], tokens, options)] if tokens else None
        return Usage(name, parameters, prefix, order_token=order)
    if not tokens:
        return Usage(name, parameters, prefix)
    source, target = (code_for(language, tokens, options) for language in languages)
    tokenizer.src_lang, tokenizer.tgt_lang = source, target
    tokenizer.init_kwargs |= {"src_lang": source, "tgt_lang": target}  # so that they are saved
    return Usage(name, parameters, prefix, target_token=tokens[target])


def direction(tasks: dict[str, Any], options: PretrainedOptions, languages: tuple[str, str]) -> str:
    """The name of a translation task. A model that needs a prefix must have one for it."""
    source, target = (options.languages.get(language, language) for language in languages)
    found = (re.fullmatch(r"translation_(.+)_to_(.+)", name) for name in tasks)
    known = {match[0]: match.groups() for match in found if match}
    for name, (start, end) in known.items():
        if matching(source, [start]) and matching(target, [end]):
            return name
    prefixed = [" to ".join(pair) for name, pair in known.items() if tasks[name].get("prefix")]
    if prefixed and options.prefix is None:
        raise UserError(
            f"{options.pretrained} lacks the languages {source} to {target}: it translates "
            f"{', '.join(prefixed)}. Name a stand-in in `languages`, or give a `prefix`."
        )
    return f"translation_{identity(source)[0]}_to_{identity(target)[0]}"


def framing_of(tokenizer: Any, family: str, usage: Usage, generation: dict[str, Any]) -> Framing:
    eos = tokenizer.sep_token_id if family == "prophetnet" else tokenizer.eos_token_id
    empty = tokenizer("")["input_ids"]
    if eos not in empty:
        raise ValueError("its tokeniser ends no text with an end token")
    before, after = empty[: empty.index(eos)], empty[empty.index(eos) + 1 :]
    if usage.order_token:
        before.append(tokenizer.convert_tokens_to_ids(usage.order_token))
    before += tokenizer(usage.prefix.rstrip(), add_special_tokens=False)["input_ids"]

    start = generation.get("decoder_start_token_id", generation.get("bos_token_id"))
    forced = generation.get("forced_bos_token_id")
    if usage.target_token:
        forced = tokenizer.convert_tokens_to_ids(usage.target_token)
        # The first mBART puts the language after a source, and starts its output from it.
        start = None if family == "mbart" and after else eos
    words = generation.get("bad_words_ids", [])
    banned = {word[0] for word in words if len(word) == 1} | {
        *generation.get("suppress_tokens", [])
    }
    return Framing(
        before_source=before,
        after_source=after,
        before_target=[token for token in (start, forced) if token is not None],
        eos=eos,
        banned=sorted(banned - {eos}),
    )


def decoding_of(generation: dict[str, Any], framing: Framing) -> dict[str, Any]:
    """The settings of `generate` as keys of `decode`.

    Its lengths count the start and forced tokens, and ours count EOS. Its `min_length` is reached
    before EOS, and unless EOS is forced, its `max_length` may be reached without one.
    """
    decoding = {
        our: generation[their] for their, our in SAME_MEANING.items() if their in generation
    }
    lead = len(framing.before_target)
    least, most = (
        generation[f"{end}_new_tokens"] + 1
        if f"{end}_new_tokens" in generation
        else generation.get(f"{end}_length")
        for end in ("min", "max")
    )
    if most:
        most = max(2, most - lead + ("forced_eos_token_id" not in generation))
        decoding |= {"max_length": most, "max_length_extra": most}  # whatever the source's length
    if least and least > lead:
        decoding["min_length"] = min(least - lead + 1, most or least)
    return decoding
