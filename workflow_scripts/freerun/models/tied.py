"""The embeddings and output layer of the networks that freerun trains from scratch."""

from typing import Any, Self

from pydantic import Field
from torch import Tensor, nn

from freerun.corpus.tokens import BOS, EOS
from freerun.models.cross_entropy import smoothed_cross_entropy
from freerun.models.model import IMPOSSIBLE, Model
from freerun.models.products import linear
from freerun.options import Options


class Vocabulary(Options):
    target: int = Field(gt=EOS)
    source: int | None = None
    """`None` when the source shares the target's subwords, and so its embeddings."""


class TiedModel(Model):
    """One table embeds target tokens and scores them."""

    bos, eos = BOS, EOS

    def __init__(self, options: Any, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.options, self.vocabulary = options, vocabulary
        self.width, self.vocabulary_size = options.width, vocabulary.target
        self.input_scale: float = self.width**0.5  # brings embeddings to unit variance
        self.target_embedding = self._table(vocabulary.target)
        self.source_embedding = self._table(vocabulary.source) if vocabulary.source else None

    def _table(self, size: int) -> nn.Embedding:
        table = nn.Embedding(size, self.width)
        nn.init.normal_(table.weight, std=1 / self.input_scale)
        return table

    def embed_source(self, tokens: Tensor) -> Tensor:
        return (self.source_embedding or self.target_embedding)(tokens)

    def embed(self, tokens: Tensor) -> Tensor:
        return self.target_embedding(tokens)

    def embed_distribution(self, probabilities: Tensor) -> Tensor:
        table = self.target_embedding.weight
        return (probabilities @ table).to(table.dtype)

    def logits(self, hidden: Tensor) -> Tensor:
        logits = linear(hidden, self.target_embedding.weight)
        # Padding, unknown and start. Autograd is not told, or it would copy the whole gradient.
        logits.detach()[..., :EOS] = IMPOSSIBLE
        return logits

    def loss(self, hidden: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        return smoothed_cross_entropy(hidden, self.target_embedding.weight, labels, smoothing)

    def hidden_to_input(self, hidden: Tensor) -> Tensor:
        return hidden.to(self.target_embedding.weight.dtype) / self.input_scale

    def fresh(self) -> Self:
        network = type(self)(self.options, Vocabulary(target=self.vocabulary_size))
        network.recompute_activations = self.recompute_activations
        return network.to(self.device)
