"""CTranslate2, on an exported model."""

import json
from collections.abc import Iterator
from pathlib import Path

import ctranslate2

from benchmarks.peers import BEAM, read_ids, write_ids

BATCH_SENTENCES = {"cpu": 32, "cuda": 512}  # on a CPU, the fastest of 16 to 128


def decode(
    folder: str, device: str, threads: int, sources: str, length: int | None, output: str
) -> Iterator[int]:
    """On a CPU each core takes whole batches, as its documentation advises for throughput."""
    workers = threads if device == "cpu" else 1
    translator = ctranslate2.Translator(
        folder, device, compute_type="float32", inter_threads=workers, intra_threads=1
    )
    pieces = json.loads(Path(folder, "shared_vocabulary.json").read_text(encoding="utf-8"))
    ids = {piece: number for number, piece in enumerate(pieces)}
    rows = [[pieces[token] for token in row[:-1]] for row in read_ids(sources)]
    while True:
        found = translator.translate_batch(
            rows,
            max_batch_size=min(BATCH_SENTENCES[device], -(-len(rows) // workers)),
            beam_size=BEAM,
            min_decoding_length=length or 1,
            max_decoding_length=length or 2 * max(map(len, rows)) + 10,
        )
        write_ids(output, [[ids[piece] for piece in each.hypotheses[0]] for each in found])
        yield len(rows)
