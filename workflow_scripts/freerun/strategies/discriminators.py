"""Networks that learn to tell what is gold from what is the model's own."""

import copy

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import softplus

from freerun.models.model import Model
from freerun.models.recurrence import Gru
from freerun.models.sequences import Layout, Sequences
from freerun.options import Options
from freerun.strategies.networks import Head
from freerun.strategies.strategy import Loss, Mean, Update


class DiscriminatorOptions(Options):
    preparation: float = Field(0.5, ge=0)
    """Updates of the discriminator alone, as a share of the run's."""
    discriminator_rate: float = Field(3e-4, gt=0)
    """Adam's rate for the discriminator."""


class Discriminator(nn.Module):
    """Its `forward` gives the logit of D, the probability that a row is gold.

    That logit is a sum over tokens, as the best one is: the log-ratio of two likelihoods.
    """

    accuracy: Tensor  # over the whole of the last update, so that every batch and rank agrees

    def __init__(self, most_accuracy: float) -> None:
        super().__init__()
        self.most_accuracy = most_accuracy
        self.register_buffer("accuracy", torch.tensor(0.5))

    def loss(self, logits: Tensor, update: Update) -> Loss:
        """-log D(gold) - log(1 - D(own)) for pairs [S, 2], or 0 while D is accurate enough."""
        gold, own = logits.unbind(1)
        total = (softplus(-gold) + softplus(own)).sum()
        right = (gold > 0).sum() + (own <= 0).sum()
        return total * (self.accuracy <= self.most_accuracy) / update.sentences, {
            "discriminator_loss": Mean(total, len(logits)),
            "discriminator_accuracy": Mean(right, logits.numel()),
        }

    def remember(self, logged: dict[str, Mean]) -> None:
        right, judged = logged["discriminator_accuracy"]
        self.accuracy.copy_(torch.as_tensor(right / judged))


class TextDiscriminator(Discriminator):
    """A copy of the model, which knows the source and how well each token suits its slot."""

    def __init__(self, model: Model, most_accuracy: float) -> None:
        super().__init__(most_accuracy)
        self.network = copy.deepcopy(model).eval()
        self.head = Head(2 * model.width, 1)

    def forward(self, source: Sequences, outputs: Sequences) -> Tensor:
        """The logits of K outputs of each source, [S, K]."""
        hidden = self.network.teacher_force(self.network.encode(source), outputs)
        fit = hidden * self.network.embed(outputs.tokens)
        logits = self.head(torch.cat([hidden.to(fit.dtype), fit], dim=1))
        return outputs.layout.sums(logits).view(len(source), -1)


class BehaviourDiscriminator(Discriminator):
    """Reads a decoder's vectors with a bidirectional GRU and a three-layer MLP."""

    def __init__(self, inputs: int, width: int, most_accuracy: float) -> None:
        super().__init__(most_accuracy)
        self.rightward, self.leftward = Gru(width, inputs), Gru(width, inputs)
        self.mlp = nn.Sequential(
            nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        self.head = Head(width, 1)

    def forward(self, behaviour: Tensor, layout: Layout) -> Tensor:
        """Vectors [N, inputs] of gold and free rows in turn, to logits [S, 2]."""
        x = behaviour.float()
        states = self.rightward.states(x, layout), self.leftward.states_leftward(x, layout)
        return layout.sums(self.head(self.mlp(torch.cat(states, dim=1)))).view(-1, 2)
