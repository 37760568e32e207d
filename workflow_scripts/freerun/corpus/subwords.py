"""A folder's tokenisers. The usual one is SentencePiece BPE that gives text back unchanged."""

import re
from pathlib import Path
from typing import Protocol

import sentencepiece

from freerun.corpus.hub_tokeniser import HUB_SUBWORDS, HubSubwords, HubTokeniser, load_tokenizer
from freerun.corpus.tokens import EOS, UNK
from freerun.corpus.words import WordTokeniser
from freerun.errors import UserError

JOINT_MODEL = "subwords.model"
SOURCE_MODEL = "subwords.source.model"
TARGET_MODEL = "subwords.target.model"
WORDS = ".words"  # the suffix of those files for a vocabulary of whole words

SPACE_MARK = "\u2581"
LINE_BREAK = re.compile("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")


class Tokeniser(Protocol):
    """Text to token ids and back."""

    size: int
    eos: int
    unknown: int  # stands for text that it cannot spell

    def encode(self, lines: list[str]) -> list[list[int]]:
        """Ids without a start token or EOS."""

    def decode(self, rows: list[list[int]]) -> list[str]:
        """One line for each row, without special tokens."""


class PieceTokeniser:
    """The tokeniser of a model that is trained from scratch."""

    eos, unknown = EOS, UNK

    def __init__(self, model: Path, threads: int = 1) -> None:
        self._pieces = sentencepiece.SentencePieceProcessor(
            model_proto=model.read_bytes(), num_threads=threads
        )
        self.size: int = self._pieces.vocab_size()

    def encode(self, lines: list[str]) -> list[list[int]]:
        """Unseen characters become their bytes, never UNK."""
        rows: list[list[int]] = self._pieces.encode(lines)
        for number, line in enumerate(lines):
            if SPACE_MARK in line:
                rows[number] = self._encode_with_space_marks(line)
        return rows

    def decode(self, rows: list[list[int]]) -> list[str]:
        """A line break becomes a space."""
        return [LINE_BREAK.sub(" ", self._pieces.decode_ids(row)) for row in rows]

    def _encode_with_space_marks(self, line: str) -> list[int]:
        # SentencePiece reads its own mark as a space, but decodes the mark's bytes faithfully.
        # LF holds the mark's place, as it is in no learned piece.
        (placeholder,) = self._byte_ids("\n")
        mark = self._byte_ids(SPACE_MARK)
        row = self._pieces.encode(line.replace("\n", " ").replace(SPACE_MARK, "\n"))
        return [token for held in row for token in (mark if held == placeholder else [held])]

    def _byte_ids(self, text: str) -> list[int]:
        return [self._pieces.piece_to_id(f"<0x{byte:02X}>") for byte in text.encode()]


class Subwords:
    """The tokenisers in a folder that `learn_subwords` wrote, or in a model folder."""

    source: Tokeniser
    target: Tokeniser
    files: list[Path]  # what a copy needs
    joint: bool

    def __init__(self, folder: Path, threads: int = 1) -> None:
        try:
            if (folder / HUB_SUBWORDS).exists():
                self._open_hub(folder)
            else:
                self._open_pieces(folder, threads)
        except (RuntimeError, ValueError):
            raise UserError(
                f"The subwords in {folder} are damaged. Copy the folder again."
            ) from None

    def _open_hub(self, folder: Path) -> None:
        settings = HubSubwords.model_validate_json((folder / HUB_SUBWORDS).read_bytes())
        self.files = [folder / Path(name).name for name in (HUB_SUBWORDS, *settings.files)]
        if missing := [file.name for file in self.files if not file.exists()]:
            raise UserError(f"{folder} lacks {', '.join(missing)}. Copy the folder again.")
        tokenizer, self.joint = load_tokenizer(folder), True
        self.source = HubTokeniser(tokenizer, settings, is_target=False)
        self.target = HubTokeniser(tokenizer, settings, is_target=True)

    def _open_pieces(self, folder: Path, threads: int) -> None:
        suffix = WORDS if any(folder.glob(f"subwords*{WORDS}")) else ".model"
        self.joint = (folder / JOINT_MODEL).with_suffix(suffix).exists()
        names = [JOINT_MODEL] if self.joint else [SOURCE_MODEL, TARGET_MODEL]
        self.files = [(folder / name).with_suffix(suffix) for name in names]
        if not all(file.exists() for file in self.files):
            raise UserError(
                f"{folder} has no subword model: "
                f"expected {JOINT_MODEL}, or {SOURCE_MODEL} and {TARGET_MODEL}."
            )
        tokenisers: list[Tokeniser] = [
            WordTokeniser(file) if suffix == WORDS else PieceTokeniser(file, threads)
            for file in self.files
        ]
        self.source, self.target = tokenisers[0], tokenisers[-1]
