"""t5-small through freerun's beam search, beside Transformers' `generate` with the same settings.

Usage: python -m benchmarks.pretrained FOLDER [SENTENCES]
The folder holds newstest2014.eng and newstest2014.deu. The first 200 sentences are the default.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import sacrebleu
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from benchmarks.machine import description
from freerun import Translator
from freerun.files import read_lines
from freerun.models.hardware import start_device
from freerun.models.pretrained.fetch import fetch_model
from freerun.models.pretrained.options import PretrainedOptions

MODEL = "google-t5/t5-small"
BATCH = {"cpu": 16, "cuda": 200}  # sentences, sorted by length


class Generate:
    def __init__(self, device: torch.device) -> None:
        self.tokenizer: Any = AutoTokenizer.from_pretrained(MODEL)
        self.network = AutoModelForSeq2SeqLM.from_pretrained(MODEL).to(device)
        self.settings = dict(self.network.config.task_specific_params["translation_en_to_de"])
        self.prefix = self.settings.pop("prefix")

    def translate(self, lines: list[str]) -> list[str]:
        lengths = [len(ids) for ids in self.tokenizer(lines)["input_ids"]]
        order = sorted(range(len(lines)), key=lambda index: -lengths[index])
        device, outputs = self.network.device, []
        for start in range(0, len(lines), BATCH[device.type]):
            texts = [self.prefix + lines[at] for at in order[start : start + BATCH[device.type]]]
            batch = self.tokenizer(texts, padding=True, return_tensors="pt").to(device)
            ids = self.network.generate(**batch, **self.settings)
            outputs += self.tokenizer.batch_decode(ids, skip_special_tokens=True)
        return [text for _, text in sorted(zip(order, outputs, strict=True))]


def main(folder: str, sentences: str = "200") -> None:
    sources, references = (
        read_lines(Path(folder) / f"newstest2014.{language}")[: int(sentences)]
        for language in ("eng", "deu")
    )
    device = start_device()
    with TemporaryDirectory() as scratch:
        fetch_model(PretrainedOptions(pretrained=MODEL), "en", "de", "translation", Path(scratch))
        ours = Translator(Path(scratch) / "model", device)
    print(f"{MODEL}, {len(sources)} sentences, beam {ours.options.beam}; {description(device)}")
    outputs = []
    for name, system in (("freerun", ours), ("generate", Generate(device))):
        system.translate(["This warms the caches."])
        began, used = time.perf_counter(), time.process_time()
        outputs.append(system.translate(sources))
        seconds, cpu_seconds = time.perf_counter() - began, time.process_time() - used
        bleu = sacrebleu.corpus_bleu(outputs[-1], [references]).score
        print(f"{name:9} BLEU {bleu:.2f} {seconds:7.1f} s {cpu_seconds:7.1f} CPU s")
    same = sum(one.split() == other.split() for one, other in zip(*outputs, strict=True))
    print(f"{same} of {len(sources)} outputs are the same")


if __name__ == "__main__":
    main(*sys.argv[1:])
