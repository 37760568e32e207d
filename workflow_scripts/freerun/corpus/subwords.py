"""SentencePiece BPE that gives text back unchanged."""

import io
import logging
import random
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

import sentencepiece

from freerun.corpus.hub_tokeniser import HUB_SUBWORDS, HubSubwords, HubTokeniser, load_tokenizer
from freerun.corpus.tokens import BOS, EOS, PAD, UNK
from freerun.corpus.words import WordTokeniser, learn_words
from freerun.errors import UserError
from freerun.files import atomically

JOINT_MODEL = "subwords.model"
SOURCE_MODEL = "subwords.source.model"
TARGET_MODEL = "subwords.target.model"
WORDS = ".words"  # the suffix of those files for a vocabulary of whole words

FIXED_PIECES = 4 + 256  # the special tokens, then one piece for each byte
WORDS_PER_PIECE = 82  # gives the customary 8,000 on Multi30k
LARGEST_DEFAULT = 32_000
SAMPLE_BYTES = 50_000_000
LEARNED_LINE_LENGTH = 8_000  # SentencePiece would skip longer lines, so their start stands in

SPACE_MARK = "\u2581"
LINE_BREAK = re.compile("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")

log = logging.getLogger(__name__)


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


class _TooFewPieces(Exception):
    def __init__(self, minimum: int) -> None:
        self.minimum = minimum


def learn_subwords(
    corpus: Path, output: Path, vocab_size: int | None, separate: bool, threads: int
) -> None:
    """Learn from a cleaned folder's training set. Without a size, choose one from the data."""
    texts = _texts(corpus, separate)
    with ThreadPoolExecutor(threads) as pool:
        jobs = [pool.submit(_learn, files, vocab_size) for files in texts.values()]
    errors = [job.exception() for job in jobs]
    if minima := [error.minimum for error in errors if isinstance(error, _TooFewPieces)]:
        raise UserError(
            f"vocab_size is {vocab_size}, too small for the characters of the training text. "
            f"Use at least {max(minima)}."
        )
    models = [job.result() for job in jobs]
    for name in (JOINT_MODEL, SOURCE_MODEL, TARGET_MODEL):
        (output / name).unlink(missing_ok=True)
    for name, model in zip(texts, models, strict=True):
        with atomically(output / name) as partial:
            partial.write_bytes(model)
        size = PieceTokeniser(output / name).size
        if vocab_size is not None and size < vocab_size:
            log.warning(
                f"vocab_size is {vocab_size}, more than the training text can fill: "
                f"{name} has {size} pieces."
            )


def list_words(corpus: Path, output: Path, separate: bool) -> None:
    """In place of subwords."""
    for name, files in _texts(corpus, separate).items():
        learn_words(files, (output / name).with_suffix(WORDS))


def _texts(corpus: Path, separate: bool) -> dict[str, list[Path]]:
    source, target = corpus / "train.src", corpus / "train.ref"
    if separate:
        return {SOURCE_MODEL: [source], TARGET_MODEL: [target]}
    return {JOINT_MODEL: [source, target]}


def _sample(files: list[Path]) -> list[str]:
    share = SAMPLE_BYTES / sum(file.stat().st_size for file in files)
    chance = random.Random(0).random
    sample: list[str] = []
    for file in files:
        with file.open(encoding="utf-8", newline="\n") as lines:
            sample += (line[:-1][:LEARNED_LINE_LENGTH] for line in lines if chance() < share)
    return sample


def _suitable_size(lines: list[str]) -> int:
    words = sum(line.count(" ") + 1 for line in lines)
    thousands = max(1, words // WORDS_PER_PIECE // 1_000)
    alphabet: set[str] = set()
    for line in lines:
        alphabet.update(line)
    # A script such as Chinese has few spaces, and needs room for merges beside its characters.
    return min(LARGEST_DEFAULT, max(1_000 * thousands, FIXED_PIECES + 2 * len(alphabet)))


def _learn(files: list[Path], vocab_size: int | None) -> bytes:
    lines = _sample(files)
    size = _suitable_size(lines) if vocab_size is None else vocab_size
    model = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_writer=model,
            model_type="bpe",
            # Below the fixed pieces, SentencePiece fails without saying what would do.
            vocab_size=max(FIXED_PIECES, size),
            hard_vocab_limit=False,
            normalization_rule_name="identity",
            remove_extra_whitespaces=False,
            byte_fallback=True,
            character_coverage=0.9999,
            max_sentence_length=4 * LEARNED_LINE_LENGTH,  # in bytes
            pad_id=PAD,
            unk_id=UNK,
            bos_id=BOS,
            eos_id=EOS,
            unk_surface="",
            num_threads=1,  # the model's bytes record this number, and merging is serial anyway
            minloglevel=2,
        )
    except RuntimeError as error:
        if too_small := re.search(r"smaller than required_chars\. \d+ vs (\d+)", str(error)):
            raise _TooFewPieces(int(too_small[1])) from None
        raise
    return model.getvalue()
