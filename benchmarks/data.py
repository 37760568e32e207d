"""The corpus that the benchmarks train on."""

from pathlib import Path

from freerun.corpus.arrays import encode_corpus
from freerun.corpus.catalogue import catalogue
from freerun.corpus.cleaning import clean
from freerun.corpus.download import fetch
from freerun.corpus.learning import learn_subwords
from freerun.corpus.readers import read_aligned, read_corpus
from freerun.files import link_or_copy


def prepare(folder: Path, files: list[Path] | None, vocab_size: int) -> None:
    """Multi30k en-de, or a source and a target file."""
    for name in ("downloads", "clean", "subwords", "arrays"):
        (folder / name).mkdir()
    if files:
        splits = {"train": read_aligned(*files)}
    else:
        corpus = catalogue()["multi30k-en-de"]
        for download in corpus.downloads:
            link_or_copy(fetch(download), folder / "downloads" / download.file)
        splits = read_corpus(corpus, folder / "downloads")
    clean(splits, folder / "clean")
    learn_subwords(folder / "clean", folder / "subwords", vocab_size, separate=False, threads=1)
    encode_corpus(folder / "clean", folder / "subwords", folder / "arrays")
