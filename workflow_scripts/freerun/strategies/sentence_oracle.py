"""The sentence oracle: replaced slots read the beam's best sentence by BLEU or ROUGE.

Force decoding gives each candidate the reference's length, so that its words line up with the
labels. Departures: BLEU is smoothed, and the schedule is stretched to the length of the run.
"""

from typing import Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from freerun.models.model import Encoding, Model
from freerun.models.noise import gumbel, noise_like
from freerun.models.sequences import Integers, Layout, Sequences
from freerun.search.beam import beam_search
from freerun.search.options import DecodeOptions
from freerun.strategies.branches import BRANCH_MEMORY
from freerun.strategies.mixed_inputs import losers, uniform
from freerun.strategies.oracle import CITATION, Oracle
from freerun.strategies.rewards import Reward, RewardOptions, reward_for
from freerun.strategies.strategy import Batch, Run, Update


class SentenceOracle(Oracle):
    citation = CITATION

    class Options(Oracle.Options, RewardOptions):
        beam: int = Field(4, ge=1, le=1000)
        """Candidates for each sentence."""
        coins: Literal["token", "batch"] = "token"
        """One coin for each input, as in the paper, or one for all, as in its Transformer code."""

    options: Options

    def __init__(self, options: Options, run: Run) -> None:
        super().__init__(options, run)
        self.rows_per_source = max(1, options.beam * BRANCH_MEMORY)
        self.reward = reward_for(options, run)

    def toss(self, update: Update, layout: Layout) -> Integers:
        coins = uniform(layout.size if self.options.coins == "token" else 1)
        return losers(layout, coins, self.keep_gold(update, layout.host_positions))

    def replacements(
        self, model: Model, batch: Batch, encoding: Encoding, gold: Tensor, replaced: Integers
    ) -> Tensor:
        layout = batch.target.layout
        # Only sentences that have a replaced slot are searched.
        searched, rows = np.unique(layout.host_rows[replaced], return_inverse=True)
        references = batch.target.take(searched)
        candidates = self.candidates(model, batch.source.take(searched), references.lengths)
        oracles = most_rewarded(candidates, references, self.reward)
        before = oracles.layout.starts[rows] + layout.host_positions[replaced] - 1
        return model.embed(oracles.tokens[layout.send(before)])

    @torch.no_grad()
    def candidates(self, model: Model, source: Sequences, lengths: Integers) -> Sequences:
        """K outputs of exactly `lengths[s]` tokens for each source, the search's best first."""
        beam, adjust = self.options.beam, self.with_noise if self.options.noise else None
        with model.without_dropout():
            encoding, search = model.encode(source), DecodeOptions(beam=beam)
            found = beam_search(model, encoding, search, lengths, least=lengths, adjust=adjust)
        # A short sentence over few words may have fewer than K.
        outputs = [beams[k % len(beams)].tokens for beams in found for k in range(beam)]
        return Sequences.from_lists(outputs, model.device)

    def with_noise(self, log_probs: Tensor) -> Tensor:
        return log_probs.add_(noise_like(log_probs, gumbel, self.options.noise))


def most_rewarded(candidates: Sequences, references: Sequences, reward: Reward) -> Sequences:
    """The best of each reference's K candidates. A tie goes to the earliest."""
    rows, beam = np.arange(len(references)), len(candidates) // len(references)
    rewards = reward(candidates, references).view(-1, beam)
    return candidates.take(rows * beam + rewards.cpu().numpy().argmax(1))
