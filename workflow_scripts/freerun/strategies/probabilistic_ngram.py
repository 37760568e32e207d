"""Probabilistic n-gram matching: a differentiable score of the model's greedy output.

An n-gram counts for the product of its tokens' probabilities. EOS is a token like any other.
Departures: teacher forcing is mixed in, since precision alone never punishes a short output.
P-BLEU keeps its brevity penalty, which the authors' code leaves out.
"""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor

from freerun.models.model import Model
from freerun.models.sequences import Sequences
from freerun.search.choosing import most_likely
from freerun.search.generate import generate
from freerun.strategies.outputs import LONGEST_OUTPUT, limits_for, token_log_probs
from freerun.strategies.overlap import NO_WORD, counts, equal_ngrams, log_brevity
from freerun.strategies.sequence_level import SequenceLevel, described
from freerun.strategies.strategy import Batch, Loss, Update

TINY = 1e-9


class ProbabilisticNgram(SequenceLevel):
    citation = "Shao, Feng and Chen 2018, arXiv:1809.03132"
    rows_per_source = 1 + LONGEST_OUTPUT

    class Options(SequenceLevel.Options):
        cross_entropy: float = Field(1.0, ge=0)
        """The weight of teacher forcing's loss. With less, outputs grow short."""
        score: Literal["precision", "bleu", "gleu"] = "precision"
        """P-Pn, the precision of one order; P-BLEU; or P-GLEU, the precision of pooled orders."""
        order: int | None = Field(None, ge=1, le=10)
        """The longest n-grams. By default 2 for `precision`, which gives P-P2, and otherwise 4."""
        recall: bool = False
        """For `gleu`, divide by the reference's n-grams when it has more, as GLEU itself does."""

    options: Options

    def objective(self, model: Model, batch: Batch, update: Update) -> Loss:
        encoding = model.encode(batch.source)
        outputs = generate(model, encoding, most_likely, limits_for(batch.target))
        q = token_log_probs(model, encoding, outputs).exp()
        scores = self.scores(q, outputs, batch.target)
        return -scores.sum() / update.sentences, described(outputs, scores, batch.target)

    def scores(self, q: Tensor, outputs: Sequences, references: Sequences) -> Tensor:
        """Each output's score [B], from the probabilities of its tokens [N]."""
        options = self.options
        order = options.order or (2 if options.score == "precision" else 4)
        output, reference = (
            each.layout.pad(each.tokens, NO_WORD) for each in (outputs, references)
        )
        matched, total = soft_counts(outputs.layout.pad(q), output, reference, order)
        precisions, gold = matched / total.clamp_min(TINY), counts(reference, order)[:, -1]
        match options.score:
            case "precision":
                return precisions[:, -1]
            case "bleu":
                brevity = log_brevity(counts(output, 1)[:, -1, 0], gold[:, 0])
                return (brevity + (precisions + TINY).log().mean(1)).exp()
            case "gleu":
                pooled = total.sum(1).maximum(options.recall * gold.sum(1))
                return matched.sum(1) / pooled.clamp_min(TINY)


def soft_counts(q: Tensor, output: Tensor, reference: Tensor, orders: int) -> tuple[Tensor, Tensor]:
    """The clipped matches and the n-grams of each order, both [B, orders]. q is 0 on padding."""
    weights, matched, total = q, [], []
    pairs = equal_ngrams(output, output, orders), equal_ngrams(output, reference, orders)
    for n, (repeated, shared) in enumerate(zip(*pairs, strict=True), start=1):
        own, gold = (repeated * weights[:, None]).sum(2), shared.sum(2)  # of the n-gram at each t
        matched.append((weights * gold / own.maximum(gold.clamp_min(1))).sum(1))
        total.append(weights.sum(1))
        weights = weights[:, :-1] * q[:, n:]
    return torch.stack(matched, dim=1), torch.stack(total, dim=1)
