"""Learning a vocabulary from a training set."""

import io
import logging
import random
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import sentencepiece

from freerun.corpus.subwords import JOINT_MODEL, SOURCE_MODEL, TARGET_MODEL, WORDS, PieceTokeniser
from freerun.corpus.tokens import BOS, EOS, PAD, UNK
from freerun.corpus.words import learn_words
from freerun.errors import UserError
from freerun.files import atomically

FIXED_PIECES = 4 + 256  # the special tokens, then one piece for each byte
WORDS_PER_PIECE = 82  # gives the customary 8,000 on Multi30k
LARGEST_DEFAULT = 32_000
SAMPLE_BYTES = 50_000_000
LEARNED_LINE_LENGTH = 8_000  # SentencePiece would skip longer lines, so their start stands in

log = logging.getLogger(__name__)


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
