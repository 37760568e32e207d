"""SEARNN: try several tokens in a slot, finish the sentence after each, and learn from the costs.

Departures: a roll-out may run to 1.5 times the reference's length. A sentence weighs as much as
it has tokens, however few of its cells are drawn. Any model may stand in for the RNN.
Teacher forcing is mixed in.
"""

from typing import Any, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor

from freerun.models.model import IMPOSSIBLE, Model
from freerun.models.sequences import Integers, Sequences
from freerun.search.choosing import most_likely
from freerun.strategies import searnn_policies as policies
from freerun.strategies.branches import BRANCH_MEMORY, Cells, branches
from freerun.strategies.outputs import LONGEST_OUTPUT, limits_for, repeated
from freerun.strategies.rewards import RewardOptions, reward_for
from freerun.strategies.searnn_sampling import SamplingOptions, draw_actions, draw_cells
from freerun.strategies.strategy import Batch, Loss, Mean, Run, Strategy, Update

TIE_BREAKING_NOISE = 1e-5


class Searnn(Strategy):
    citation = "Leblond, Alayrac, Osokin and Lacoste-Julien 2018, SEARNN, ICLR"
    finetune: ClassVar[dict[str, Any]] = {"relative_rate": 0.05}

    class Options(Strategy.Options, SamplingOptions, RewardOptions):
        roll_in: policies.Policy = "reference"
        """What leads to a cell. `mixed` tosses a coin a sentence, and `mixed_cells` one a slot."""
        roll_out: policies.Policy = "mixed"
        """What finishes a sentence: the reference's best suffix, greedy search, or either."""
        learned_steps: int | None = Field(None, ge=1)
        """Greedy steps of a learned roll-out before the best suffix takes over. By default, all."""
        loss: Literal["kl", "ll"] = "kl"
        """Aim at the softmax of the costs, or at the cheapest token alone."""
        alpha: float = Field(200.0, gt=0)
        """The sharpness of that softmax, for costs from 0 to 1."""
        cross_entropy: float = Field(0.3, ge=0)
        """The weight of teacher forcing's loss, which alone holds the untried tokens down. The
        paper has 0."""

    options: Options

    def __init__(self, options: Options, run: Run) -> None:
        super().__init__(options, run)
        self.reward = reward_for(options, run)
        cells = min(options.cells + 2, LONGEST_OUTPUT * int(run.target_lengths.max()))
        tried = cells * min(options.actions, run.model.vocabulary_size)
        self.rows_per_source = 1 + LONGEST_OUTPUT * (1 + tried * BRANCH_MEMORY)

    def forward(self, model: Model, batch: Batch, update: Update) -> Loss:
        target, options = batch.target, self.options
        with model.without_dropout():
            paths = policies.roll_in(model, batch, options.roll_in)
        cells, weights = draw_cells(paths.layout, options.cells)
        encoding = model.encode(batch.source)
        hidden = model.teacher_force(encoding, paths)
        places = paths.layout.starts[cells.rows] + cells.slots
        logits = model.logits(hidden[paths.layout.send(places)])  # [C, V]
        actions, distinct = draw_actions(logits.detach(), target, cells, model.eos, options)
        tried = actions.masked_fill(~distinct, model.eos).cpu().numpy()  # EOS needs no roll-out
        with model.without_dropout():
            costs = 1 - self.rewards(model, batch, paths, cells, tried)  # [C, A]

        log_p = logits.gather(1, actions).float().masked_fill(~distinct, IMPOSSIBLE).log_softmax(1)
        loss = -(weights[:, None] * self.aim(costs.masked_fill(~distinct, torch.inf)) * log_p).sum()
        if options.cross_entropy:
            forced = hidden if paths is target else model.teacher_force(encoding, target)
            cross_entropy = model.loss(forced, target.tokens, self.run.smoothing)
            loss = loss + options.cross_entropy * cross_entropy
        return loss / update.tokens, {
            "reward": Mean((log_p.exp() * (1 - costs)).sum(), len(costs)),
            "best_reward": Mean((distinct * (1 - costs)).amax(1).sum(), len(costs)),
            "actions": Mean(distinct.sum(), len(costs)),
        }

    def aim(self, costs: Tensor) -> Tensor:
        """The distribution over each cell's actions that the model should have, [C, A]."""
        if self.options.loss == "kl":
            return (-self.options.alpha * costs).softmax(1)
        cheapest = (costs + TIE_BREAKING_NOISE * torch.randn_like(costs)).argmin(1, keepdim=True)
        return torch.zeros_like(costs).scatter_(1, cheapest, 1)

    def rewards(
        self, model: Model, batch: Batch, paths: Sequences, cells: Cells, actions: Integers
    ) -> Tensor:
        """The reward of the sentence that each action leads to. A cell's share one policy."""
        target, layout = batch.target, paths.layout
        learned = policies.learned_slots(self.options.roll_out, len(paths), layout.longest)[cells]
        rewards = torch.empty(actions.shape, device=layout.device)
        if not learned.all():
            rewards[layout.where(~learned)] = policies.reference_rewards(
                self.reward, paths, target, cells.only(~learned), actions[~learned], model.eos
            )
        if learned.any():
            own, tokens, steps = cells.only(learned), actions[learned], self.options.learned_steps
            references = repeated(target.take(own.rows), actions.shape[1])
            limits = own.slots + 1 + steps if steps else limits_for(target)[own.rows]
            outputs = branches(model, batch.source, paths, own, tokens, most_likely, limits)
            if steps:
                outputs = policies.with_best_suffix(outputs, references, model.eos)
            rewards[layout.where(learned)] = self.reward(outputs, references).view(tokens.shape)
        return rewards
