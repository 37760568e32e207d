"""BERTScore's F1 (Zhang et al., 2020) times 100, without idf weights or rescaling.

The authors' package fails on an empty output under Transformers 5, and the method is short.
"""

from itertools import chain
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor
from torch.nn.functional import normalize
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils.hub import cached_file

from freerun.errors import UserError
from freerun.metrics.options import MetricOptions, best_layer
from freerun.metrics.stored import Score, mean_score
from freerun.metrics.texts import ENGLISH, Texts

USUAL_MODELS = {
    **dict.fromkeys(ENGLISH, "FacebookAI/roberta-large"),
    **dict.fromkeys(["zh", "zho", "cmn"], "google-bert/bert-base-chinese"),
}
MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
SEGMENTS_AT_ONCE, TEXTS_AT_ONCE = 128, 16


class Encoder:
    def __init__(self, name: str, revision: str | None, layer: int) -> None:
        transformers.logging.set_verbosity_error()  # it would list the layers that are left out
        transformers.logging.disable_progress_bar()
        origin: dict[str, Any] = {"revision": revision or "main", "trust_remote_code": False}
        try:
            config = AutoConfig.from_pretrained(name, **origin)
            if config.is_encoder_decoder or layer > config.num_hidden_layers:
                raise ValueError(f"it is not an encoder with a layer {layer}")
            config.num_hidden_layers = layer
            model = AutoModel.from_pretrained(name, config=config, dtype=torch.float32, **origin)
            # As published, RoBERTa reads a text's first word like any other: after a space.
            self.tokenizer = AutoTokenizer.from_pretrained(name, add_prefix_space=True, **origin)
        except (OSError, ValueError) as error:
            raise UserError(f"BERTScore cannot use the model {name}: {error}") from None
        self.model = model.to("cuda" if torch.cuda.is_available() else "cpu").eval()
        self.identity = name
        if not Path(name).is_dir():  # the hub's cache names a snapshot's folder by its commit
            snapshot = Path(str(cached_file(name, "config.json", revision=revision))).parent
            self.identity += f"@{snapshot.name[:7]}"
        self.longest = min(self.tokenizer.model_max_length, config.max_position_embeddings)

    @torch.no_grad()
    def vectors(self, texts: set[str]) -> dict[str, Tensor]:
        """Each text's [tokens, D] of unit length. The first and the last token are special."""
        ordered = sorted(texts, key=lambda text: (len(text), text))
        found = {}
        for start in range(0, len(ordered), TEXTS_AT_ONCE):
            batch = ordered[start : start + TEXTS_AT_ONCE]
            inputs = self.tokenizer(
                batch, padding=True, truncation=True, max_length=self.longest, return_tensors="pt"
            ).to(self.model.device)
            hidden = normalize(self.model(**inputs).last_hidden_state, dim=-1)
            for text, rows, real in zip(batch, hidden, inputs["attention_mask"], strict=True):
                found[text] = rows[real.bool()].cpu()
        return found


def f1(output: Tensor, reference: Tensor) -> float:
    """Each word takes the most similar token of the other side, which may be a special one."""
    if min(len(output), len(reference)) <= 2:
        return 0.0
    similarity = output @ reference.T
    precision, recall = similarity.amax(1)[1:-1].mean(), similarity.amax(0)[1:-1].mean()
    return float((2 * precision * recall / (precision + recall)).nan_to_num())


def score_bertscore(texts: Texts, options: MetricOptions) -> list[Score]:
    name = options.model or USUAL_MODELS.get(texts.language, MULTILINGUAL)
    layer = options.layer or best_layer(name)
    assert layer, "`options.check` asks for it"
    encoder, texts = Encoder(name, options.revision, layer), texts.map(str.strip)
    segments = list(zip(zip(*texts.outputs, strict=True), texts.by_segment(), strict=True))
    values = []  # [segments, outputs]
    for start in range(0, len(segments), SEGMENTS_AT_ONCE):
        some = segments[start : start + SEGMENTS_AT_ONCE]
        vectors = encoder.vectors(set(chain(*chain(*some))))
        values += [
            [100 * max(f1(vectors[text], vectors[each]) for each in wanted) for text in outputs]
            for outputs, wanted in some
        ]
    signature = (
        f"nrefs:{texts.reference_count}|model:{encoder.identity}|layer:{layer}|idf:no"
        f"|rescaled:no|transformers:{transformers.__version__}"
    )
    return [mean_score(column, signature) for column in zip(*values, strict=True)]
