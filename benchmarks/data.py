"""The benchmarks' corpora, as freerun's arrays and as lines of the same ids for the peers."""

import shutil
from pathlib import Path

from freerun.corpus.arrays import encode_corpus
from freerun.corpus.catalogue import Download, catalogue
from freerun.corpus.cleaning import clean
from freerun.corpus.download import fetch
from freerun.corpus.learning import learn_subwords
from freerun.corpus.pairs import Split
from freerun.corpus.readers import read_aligned, read_corpus
from freerun.corpus.subwords import Subwords
from freerun.files import link_or_copy, read_lines, sha256, write_lines

# 20,000 pairs of Europarl (Koehn 2005), in a third party's copy.
EUROPARL_URL = (
    "https://raw.githubusercontent.com/Sandeep-4469/SiMT_NLP/"
    "e2ef7f5a45b001aada0c2f83a205331ee70169ec/data/"
)
EUROPARL = {
    "train.en": "4fc27e152d74d7c587b9dca8aa785da898f5995a3432155245aa064cc1862969",
    "train.de": "c40e45eeb5b92156422a9c9781bafdab1dbbb525b09c0f410ad21943d205cafb",
}
MAX_LENGTH = 128  # tokens of a training pair's side, with EOS


def prepared(parent: Path, name: str, files: list[Path] | None, vocab_size: int) -> Path:
    """A folder with `clean`, `subwords`, `arrays` and `ids`. It is made once."""
    contents = [sha256(file)[:8] for file in files] if name == "own" else []
    folder = parent / "-".join([name, *contents, str(vocab_size)])
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        for part in ("downloads", "clean", "subwords", "arrays", "ids"):
            (partial / part).mkdir(parents=True)
        splits = read(name, files, partial / "downloads")
        missing = [split for split in ("valid", "test") if split not in splits]
        clean(splits, partial / "clean", split_off=missing)
        learn_subwords(partial / "clean", partial / "subwords", vocab_size, False, threads=1)
        encode_corpus(partial / "clean", partial / "subwords", partial / "arrays")
        write_ids(partial)
        partial.rename(folder)
    return folder


def read(name: str, files: list[Path] | None, downloads: Path) -> dict[str, Split]:
    if name == "multi30k":
        corpus = catalogue()["multi30k-en-de"]
        for download in corpus.downloads:
            link_or_copy(fetch(download), downloads / download.file)
        return read_corpus(corpus, downloads)
    if name == "europarl":
        sides = EUROPARL.items()
        files = [fetch(Download(file=f, sha256=sum_, url=EUROPARL_URL + f)) for f, sum_ in sides]
    return {"train": read_aligned(*files)}


def write_ids(folder: Path) -> None:
    """Without EOS, and without the training pairs that freerun leaves out as too long."""
    tokeniser = Subwords(folder / "subwords").target
    for split in ("train", "valid", "test"):
        names = f"{split}.src", f"{split}.ref"
        sides = [tokeniser.encode(read_lines(folder / "clean" / name)) for name in names]
        pairs = list(zip(*sides, strict=True))
        if split == "train":
            pairs = [pair for pair in pairs if max(map(len, pair)) < MAX_LENGTH]
        for name, side in zip(names, zip(*pairs, strict=True), strict=True):
            write_lines(folder / "ids" / name, (" ".join(map(str, ids)) for ids in side))
