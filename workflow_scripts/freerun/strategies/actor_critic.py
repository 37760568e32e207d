"""Actor-critic: a critic that reads the reference values every next token; the model follows it.

Departures, so that a critic is of use within a short run: it starts from the model's weights, its
values are a state's value plus a token's advantage, its rate is constant, and the slow copies are
quicker. Samples may run to 1.5 times the reference's length.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from freerun.models.model import Model
from freerun.models.sequences import Layout, Sequences
from freerun.search.choosing import sampled
from freerun.search.generate import generate
from freerun.strategies.networks import Head, follow, frozen_copy
from freerun.strategies.outputs import LONGEST_OUTPUT, limits_for
from freerun.strategies.rewards import RewardOptions, reward_for
from freerun.strategies.sequence_level import SequenceLevel, described
from freerun.strategies.strategy import Batch, Loss, Mean, Run, Update


class Values(NamedTuple):
    """Q_t[v] = state_t + slope_t . table_v, which is never written out as [N, V]."""

    state: Tensor  # [N]
    slope: Tensor  # [N, D]
    table: Tensor  # [V, D], whose mean is zero

    def of(self, tokens: Tensor) -> Tensor:
        return self.state + (self.slope * self.table.index_select(0, tokens)).sum(1)

    def expected(self, logits: Tensor) -> Tensor:
        """The sum over v of p_t[v] Q_t[v], [N]."""
        return self.state + (self.slope * (logits.softmax(1) @ self.table)).sum(1)

    def spread(self) -> Tensor:
        """The sum over t and v of (Q_t[v] - mean Q_t)^2."""
        with torch.autocast(self.slope.device.type, enabled=False):
            return (self.slope @ (self.table.T @ self.table) * self.slope).sum()


class Critic(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.network = model.fresh().eval()
        self.network.load_state_dict(model.state_dict(), strict=False)  # but for source embeddings
        self.head = Head(model.width, 1 + model.width)

    def forward(self, references: Sequences, outputs: Sequences) -> Values:
        """Q: the reward still to come after each token that a slot might choose."""
        network = self.network
        hidden = network.teacher_force(network.encode(references), outputs)
        read = self.head(hidden) / network.width**0.5  # keeps Adam's steps small beside a reward
        table = network.embed(torch.arange(network.vocabulary_size, device=read.device))
        return Values(read[:, 0], read[:, 1:], table - table.mean(0))


class ActorCritic(SequenceLevel):
    citation = "Bahdanau et al. 2016, arXiv:1607.07086"
    rows_per_source = 1 + 2 * LONGEST_OUTPUT  # the actor and the critic

    class Options(SequenceLevel.Options, RewardOptions):
        preparation: float = Field(1.0, ge=0)
        """Updates of the critic alone, as a share of the run's."""
        critic_rate: float = Field(5e-4, gt=0)
        """Adam's rate for the critic."""
        variance_penalty: float = Field(1e-3, ge=0)
        """Holds the values of rare tokens near the mean. It is summed over the vocabulary."""
        slow_rate: float = Field(0.05, gt=0, le=1)
        """How far the slow actor and critic move towards the current ones after each update."""

    options: Options

    def __init__(self, options: Options, run: Run) -> None:
        super().__init__(options, run)
        self.reward = reward_for(options, run)
        self.preparation_steps = math.ceil(options.preparation * run.steps)
        self.critic = Critic(run.model)
        self.slow_actor, self.slow_critic = frozen_copy(run.model), frozen_copy(self.critic)

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": list(self.critic.parameters()), "lr": self.options.critic_rate}]

    def prepare(self, model: Model, batch: Batch, update: Update) -> Loss:
        return self.criticise(batch, update)[2]

    def objective(self, model: Model, batch: Batch, update: Update) -> Loss:
        outputs, values, (critic_loss, logged) = self.criticise(batch, update)
        logits = model.logits(model.teacher_force(model.encode(batch.source), outputs))
        return critic_loss - values.expected(logits).sum() / update.sentences, logged

    def criticise(self, batch: Batch, update: Update) -> tuple[Sequences, Values, Loss]:
        """Samples of the slow actor, their values without gradient, and the critic's loss."""
        target, actor = batch.target, self.slow_actor
        encoding = actor.encode(batch.source)
        outputs = generate(actor, encoding, sampled, limits_for(target))
        gains = self.reward.gains(outputs, target)  # [N]
        slow_logits = actor.logits(actor.teacher_force(encoding, outputs))
        expected = self.slow_critic(target, outputs).expected(slow_logits)
        wanted = gains + of_next_slot(expected, outputs.layout)

        values = self.critic(target, outputs)
        error = (values.of(outputs.tokens) - wanted).square().sum()
        loss = (error + self.options.variance_penalty * values.spread()) / update.sentences
        logged = described(outputs, outputs.layout.sums(gains), target)
        logged |= {"critic_loss": Mean(error, len(wanted))}
        return outputs, Values(*map(Tensor.detach, values)), (loss, logged)

    def after_update(self, update: Update, logged: dict[str, Mean]) -> None:
        follow(self.slow_actor, self.run.model, self.options.slow_rate)
        follow(self.slow_critic, self.critic, self.options.slow_rate)


def of_next_slot(values: Tensor, layout: Layout) -> Tensor:
    """The value of the slot after each, and 0 after a sequence's last, [N]."""
    return values.roll(-1) * layout.send(np.roll(layout.host_positions, -1) > 0)
