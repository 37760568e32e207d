"""The training set as memory-mapped token ids, so that its size costs no memory or start-up time.

Each side has three flat files: `tokens`, every segment's ids and EOS end to end, and the
segments' `starts` and `lengths`.
"""

import logging
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from freerun.corpus.subwords import Subwords, Tokeniser
from freerun.corpus.tokens import PAD
from freerun.corpus.words import WordTokeniser
from freerun.errors import UserError
from freerun.files import atomically, read_json, write_json

FORMAT = 1
INDEX = "arrays.json"
START_TYPE, LENGTH_TYPE = "<i8", "<i4"
CHUNK_CHARACTERS = 1_000_000
BEARABLE_UNKNOWN, HOPELESS_UNKNOWN = 0.02, 0.25  # shares of a side's tokens

log = logging.getLogger(__name__)


class Segments:
    """One side of the training set. `lengths` count the final EOS."""

    def __init__(self, folder: Path, side: str, token_type: str) -> None:
        self._tokens = _mapped(folder / f"{side}.tokens", token_type)
        self._starts = _mapped(folder / f"{side}.starts", START_TYPE)
        self.lengths: NDArray[np.int32] = _mapped(folder / f"{side}.lengths", LENGTH_TYPE)

    def padded(self, rows: NDArray[np.integer[Any]]) -> NDArray[np.int64]:
        """The ids of these segments, [len(rows), longest], with PAD after each EOS.

        Only `lengths` says where a row ends: a pretrained model may use PAD's id for a word.
        """
        lengths = self.lengths[rows]
        columns = np.arange(lengths.max(initial=0))
        # Short rows read on into their neighbours, which PAD then covers.
        tokens = self._tokens.take(self._starts[rows][:, None] + columns, mode="clip")
        return np.where(columns < lengths[:, None], tokens, PAD).astype(np.int64)


class EncodedPairs:
    """A folder that `encode_corpus` wrote."""

    def __init__(self, folder: Path) -> None:
        index = read_json(folder / INDEX)
        if index["format"] != FORMAT:
            raise UserError(
                f"{folder} holds arrays of format {index['format']}, and this version of freerun "
                f"reads format {FORMAT}. Delete the folder and run again."
            )
        self.source = Segments(folder, "source", index["token_type"])
        self.target = Segments(folder, "target", index["token_type"])

    def __len__(self) -> int:
        return len(self.source.lengths)


def encode_corpus(corpus: Path, subwords: Path, output: Path, threads: int = 1) -> None:
    """Encode a cleaned folder's training set, a chunk at a time."""
    vocabulary = Subwords(subwords, threads)
    token_type = "<u2" if max(vocabulary.source.size, vocabulary.target.size) <= 2**16 else "<u4"
    # The index is written last, so a folder that has one is complete.
    (output / INDEX).unlink(missing_ok=True)
    tokens = {
        "source": _encode(corpus / "train.src", vocabulary.source, output / "source", token_type),
        "target": _encode(corpus / "train.ref", vocabulary.target, output / "target", token_type),
    }
    write_json(output / INDEX, {"format": FORMAT, "token_type": token_type, "tokens": tokens})


def _encode(text: Path, tokeniser: Tokeniser, stem: Path, token_type: str) -> int:
    # A vocabulary of words may be another corpus's, and its model cannot write the unknown one.
    drops_unknown = stem.name == "target" and isinstance(tokeniser, WordTokeniser)
    written = unknown = 0
    with (
        text.open(encoding="utf-8", newline="\n") as lines,
        atomically(stem.with_suffix(".tokens")) as tokens_path,
        atomically(stem.with_suffix(".starts")) as starts_path,
        atomically(stem.with_suffix(".lengths")) as lengths_path,
        tokens_path.open("wb") as tokens_file,
        starts_path.open("wb") as starts_file,
        lengths_path.open("wb") as lengths_file,
    ):
        while chunk := lines.readlines(CHUNK_CHARACTERS):
            rows = tokeniser.encode([line.removesuffix("\n") for line in chunk])
            unknown += sum(row.count(tokeniser.unknown) for row in rows)
            if drops_unknown:
                rows = [[token for token in row if token != tokeniser.unknown] for row in rows]
            for row in rows:
                row.append(tokeniser.eos)
            lengths = np.fromiter(map(len, rows), LENGTH_TYPE)
            ends = written + lengths.cumsum(dtype=np.int64)
            np.fromiter(chain.from_iterable(rows), token_type).tofile(tokens_file)
            (ends - lengths).astype(START_TYPE).tofile(starts_file)
            lengths.tofile(lengths_file)
            written = int(ends[-1])
    _check_unknown(unknown / max(1, written + drops_unknown * unknown), stem.name)
    return written


def _check_unknown(share: float, side: str) -> None:
    fault = (
        f"The model's tokeniser cannot spell {share:.0%} of the tokens of the training {side}s. "
        "Choose a model that knows their script and their words."
    )
    if share > HOPELESS_UNKNOWN:
        raise UserError(fault)
    if share > BEARABLE_UNKNOWN:
        log.warning(fault)


def _mapped(path: Path, dtype: str) -> NDArray[Any]:
    # A plain view is indexed faster than the memmap subclass.
    return np.asarray(np.memmap(path, dtype, mode="r"))
