"""A Hugging Face tokeniser, which gives a text's own tokens and leaves the rest to the model."""

import re
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import Any

from freerun.errors import UserError
from freerun.options import SENTENCE_BREAK, Options

HUB_SUBWORDS = "subwords.json"
BREAK = re.compile(f"(?:^| ){SENTENCE_BREAK}(?: |$)")
BREAK_TOKENS = ("[X_SEP]", "<n>")  # ProphetNet's and PEGASUS's


class HubSubwords(Options):
    files: list[str]  # the tokeniser's own
    eos: int
    gap: str  # the spaces that end the task's prefix, and so belong to a source's first word
    sentence_breaks: bool  # whether `SENTENCE_BREAK` is a mark, and not text


def need_transformers() -> None:
    if not all(map(find_spec, ("transformers", "langcodes"))):
        raise UserError(
            "A Hugging Face model needs freerun's `pretrained` extra. "
            "Add it with: pip install transformers langcodes protobuf"
        )


def load_tokenizer(name: str | Path, revision: str | None = None) -> Any:
    need_transformers()
    from transformers import AutoTokenizer

    try:
        tokenizer = AutoTokenizer.from_pretrained(name, revision=revision, trust_remote_code=False)
    except Exception as error:  # each kind of tokeniser fails in its own way
        raise UserError(f"The tokeniser of {name} cannot be loaded: {error}") from None
    # Without its files, Transformers makes up a tokeniser that knows no word. ByT5's needs none.
    files = [Path(name) / file for file in tokenizer.vocab_files_names.values()]
    if Path(name).is_dir() and files and not any(file.exists() for file in files):
        raise UserError(f"{name} has no tokeniser. Add it with the tokeniser's `save_pretrained`.")
    return tokenizer


class HubTokeniser:
    """One side of a model's text. Marian cuts the two sides into different pieces."""

    def __init__(self, tokenizer: Any, settings: HubSubwords, is_target: bool) -> None:
        self._tokenizer, self._sentence_breaks = tokenizer, settings.sentence_breaks
        self._side, self._gap = ("text_target", "") if is_target else ("text", settings.gap)
        separate = is_target and getattr(tokenizer, "separate_vocabs", False)
        vocabulary = tokenizer.target_encoder if separate else tokenizer.get_vocab()
        self.size: int = max(vocabulary.values()) + 1
        self.eos, self.unknown = settings.eos, tokenizer.unk_token_id
        breaks = [vocabulary[token] for token in BREAK_TOKENS if token in vocabulary]
        self._break = breaks[0] if breaks and settings.sentence_breaks else None
        self._special = frozenset(tokenizer.all_special_ids)

    def encode(self, lines: list[str]) -> list[list[int]]:
        texts = [self._sentences(self._gap + line) if line else [] for line in lines]
        sentences = iter(self._ids([sentence for text in texts for sentence in text]))
        rows: list[list[Any]] = [
            [token for _ in text for token in (self._break, *next(sentences))] for text in texts
        ]
        return [row[1:] for row in rows]  # a break precedes every sentence but the first

    def decode(self, rows: list[list[int]]) -> list[str]:
        return [f" {SENTENCE_BREAK} ".join(filter(None, self._texts(row))) for row in rows]

    def _sentences(self, line: str) -> list[str]:
        sentences = BREAK.split(line) if self._sentence_breaks else [line]
        return [" ".join(filter(None, sentences))] if self._break is None else sentences

    def _ids(self, texts: list[str]) -> list[list[int]]:
        """Text that spells a special token, such as `</s>`, never becomes one."""
        if not texts:
            return []
        plain = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        rows = self._tokenizer(**{self._side: texts}, **plain)["input_ids"]
        return [[self.unknown if id in self._special else id for id in row] for row in rows]

    def _texts(self, row: list[int]) -> list[str]:
        known = (token for token in row if token < self.size)  # an output layer may be wider
        parts = groupby(known, lambda token: token == self._break)
        sentences = [list(tokens) for is_break, tokens in parts if not is_break]
        texts = (self._tokenizer.decode(ids, skip_special_tokens=True) for ids in sentences)
        return [" ".join(text.split()) for text in texts]
