"""What a model can do. Search and strategies use nothing else, so each works on every model.

Shapes: S sources, K rows made of each source, N tokens in all, width D, vocabulary V.
Decoder slot t reads the token before label t, and slot 0 reads the start token.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import save
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from freerun.models.cross_entropy import LabelLogProbs
from freerun.models.sequences import Layout, Sequences

IMPOSSIBLE = -1e9  # the logit of a banned token: finite, so that p * log p is 0 and not NaN


@dataclass(frozen=True)
class Encoding:
    """Encoded sources. Each model adds what its decoder needs."""

    layout: Layout


class DecoderState(ABC):
    """What K rows of each of S sources have read so far. `Model.step` changes it in place."""

    @abstractmethod
    def reorder(self, parents: Tensor) -> None:
        """Let row k of source s go on from its row `parents[s, k]`. K may change."""

    @abstractmethod
    def select(self, sources: Tensor) -> None:
        """Keep these sources, in this order and as often as named."""

    @abstractmethod
    def rewind(self, positions: Tensor) -> None:
        """Before the first step, forget the prefix of source s from slot `positions[s]` on.

        After `select`, this forks a prefix at any position.
        """


class Model(nn.Module, ABC):
    width: int
    vocabulary_size: int
    bos: int  # never `eos`. Only `embed` and `step` read it, so it may lie outside the vocabulary
    eos: int
    # The padding that a batch may have, as a share of its limit of tokens. A batch with more is
    # worked on in parts of more even length.
    bearable_padding = 0.125
    longest: int | None = None  # the most tokens, with EOS, that its positions allow on either side
    recompute_activations = False  # keep only each layer's input for the backward pass

    @abstractmethod
    def encode(self, source: Sequences) -> Encoding: ...

    @abstractmethod
    def embed(self, tokens: Tensor) -> Tensor:
        """Input vectors for target tokens, [...] to [..., D]."""

    @abstractmethod
    def embed_distribution(self, probabilities: Tensor) -> Tensor:
        """The expected input vectors, [..., V] to [..., D]."""

    @abstractmethod
    def decode(self, encoding: Any, inputs: Tensor, layout: Layout) -> Tensor:
        """Hidden vectors for inputs [N, D], in one pass. Rows sK to sK + K - 1 share source s."""

    @abstractmethod
    def start(self, encoding: Any, rows: int = 1, prefix: Sequences | None = None) -> DecoderState:
        """A state with `rows` rows a source, whose slots have read that source's `prefix`."""

    @abstractmethod
    def step(self, state: Any, tokens: Tensor) -> Tensor:
        """Read one more token in each row, without gradient: [S, K] to hidden [S, K, D]."""

    @abstractmethod
    def logits(self, hidden: Tensor) -> Tensor:
        """[..., D] to [..., V]. Tokens that no output may hold are `IMPOSSIBLE`."""

    @abstractmethod
    def loss(self, hidden: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        """The training loss of labels [N], summed."""

    @abstractmethod
    def hidden_to_input(self, hidden: Tensor) -> Tensor:
        """Hidden vectors as input vectors, with no choice of token between them."""

    @abstractmethod
    def fresh(self) -> Self:
        """An untrained network of this kind and size, which reads target text as its source."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def layer_width(self) -> int:
        """What learning rates scale with. A hidden vector of several streams is wider."""
        return self.width

    def save_weights(self, file: Path) -> None:
        weights = {name: tensor.cpu().clone() for name, tensor in self.state_dict().items()}
        file.write_bytes(save(weights))

    def shift(self, labels: Sequences) -> Sequences:
        """The token that each label's slot reads."""
        earlier = torch.where(labels.layout.positions == 0, self.bos, labels.tokens.roll(1))
        return Sequences(earlier, labels.layout)

    def teacher_force(self, encoding: Encoding, labels: Sequences) -> Tensor:
        """The hidden vector that predicts each label from the labels before it, [N, D]."""
        return self.decode(encoding, self.embed(self.shift(labels).tokens), labels.layout)

    def log_probs(self, hidden: Tensor) -> Tensor:
        """[..., D] to [..., V], never in less than float32."""
        logits = self.logits(hidden)
        return logits.log_softmax(-1, dtype=torch.promote_types(logits.dtype, torch.float32))

    def label_log_probs(self, hidden: Tensor, labels: Tensor) -> Tensor:
        """log p of each label, without smoothing, [N]."""
        return LabelLogProbs.apply(self.logits(hidden), labels)

    def through(self, layer: nn.Module, *inputs: Any) -> Tensor:
        """A layer's output. When recomputed, it draws the same dropout masks again."""
        if self.recompute_activations and torch.is_grad_enabled():
            return checkpoint(layer, *inputs, use_reentrant=False)
        return layer(*inputs)

    @contextmanager
    def without_dropout(self) -> Iterator[None]:
        was_training = self.training
        self.eval()
        try:
            yield
        finally:
            self.train(was_training)
