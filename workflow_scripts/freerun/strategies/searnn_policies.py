"""SEARNN's policies: how it reaches a cell, and how it finishes a sentence from there."""

from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from freerun.models.model import Model
from freerun.models.sequences import Integers, Layout, Sequences
from freerun.search.choosing import most_likely
from freerun.search.stepper import Stepper
from freerun.strategies.branches import Cells, stems
from freerun.strategies.outputs import limits_for
from freerun.strategies.overlap import NO_WORD, counts, log_brevity, matches, words
from freerun.strategies.rewards import OverlapReward, Reward
from freerun.strategies.strategy import Batch

Policy = Literal["reference", "learned", "mixed", "mixed_cells"]


def learned_slots(policy: Policy, sentences: int, slots: int) -> NDArray[np.bool_]:
    """Where the model acts, and not the reference, [sentences, slots]."""
    if policy in ("reference", "learned"):
        return np.full((sentences, slots), policy == "learned")
    coins = torch.rand(sentences, slots if policy == "mixed_cells" else 1) < 0.5
    return coins.expand(sentences, slots).numpy()


def gold_at(target: Sequences, rows: Integers, slots: Integers) -> Tensor:
    """The reference's token in each slot, and its first or its EOS for a slot outside it."""
    layout = target.layout
    return target.tokens[layout.send(layout.starts[rows] + slots.clip(0, layout.lengths[rows] - 1))]


@torch.no_grad()
def roll_in(model: Model, batch: Batch, policy: Policy) -> Sequences:
    """A path for each source, made of gold and greedy tokens."""
    if policy == "reference":
        return batch.target
    limits, count = limits_for(batch.target), len(batch.target)
    slots = np.arange(limits.max())
    learned = learned_slots(policy, count, len(slots))
    paths = gold_at(batch.target, np.arange(count)[:, None], slots).cpu().numpy()
    stepper = Stepper(model, model.start(model.encode(batch.source)))
    tokens, lengths = np.full(count, model.bos), limits.copy()
    for slot in slots:
        stepper.read(tokens[:, None])
        own = stepper.chosen(most_likely, np.ones(count, dtype=bool))
        paths[:, slot] = tokens = np.where(learned[:, slot], own, paths[:, slot])
        lengths = np.where(tokens == model.eos, np.minimum(lengths, slot + 1), lengths)
        if lengths.max() <= slot + 1:
            break
    return Sequences.from_padded(paths, lengths, model.device)


def with_best_suffix(begun: Sequences, references: Sequences, eos: int) -> Sequences:
    """Each unfinished row, followed by the end of its reference that suits unigram BLEU best."""
    prefix, reference = words(begun, eos), words(references, eos)
    skipped = counts(reference, 1).squeeze(2)  # [B, U], the words before each suffix
    whole = skipped[:, -1:]
    # A suffix matches itself, and leaves the words before it for the prefix to match.
    matched = whole - skipped + matches(reference, prefix, 1).squeeze(2)
    length = whole - skipped + (prefix != NO_WORD).sum(1, keepdim=True)
    scores = log_brevity(length, whole) + ((matched + 1) / (length + 1)).log() / 4
    starts = (skipped * (scores == scores.amax(1, keepdim=True))).amax(1)  # the shortest of equals
    ended = begun.layout.sums(begun.tokens == eos) > 0
    layout = references.layout
    kept = (layout.positions >= starts[layout.rows]) & ~ended[layout.rows]
    chosen = kept.cpu().numpy()
    suffixes = Layout(np.bincount(layout.host_rows[chosen], minlength=len(layout)), layout.device)
    return begun.followed_by(Sequences(references.tokens[layout.where(chosen)], suffixes))


def reference_rewards(
    reward: Reward, paths: Sequences, target: Sequences, cells: Cells, tokens: Integers, eos: int
) -> Tensor:
    """The reward of each cell's tokens [C, A], when the best suffix follows them."""
    kinds = tokens + 1
    if isinstance(reward, OverlapReward):
        # Tokens that the reference lacks all score alike, so one stands in for the rest.
        gold = target.layout.pad(target.tokens, NO_WORD).cpu().numpy()[cells.rows]
        kinds *= (tokens[:, :, None] == gold[:, None]).any(2)
    keys = kinds + np.arange(len(tokens))[:, None] * (kinds.max() + 1)
    _, firsts, copies = np.unique(keys.ravel(), return_index=True, return_inverse=True)
    scored = cells.only(firsts // tokens.shape[1])
    begun, references = stems(paths, scored, tokens.ravel()[firsts, None]), target.take(scored.rows)
    rewards = reward(with_best_suffix(begun, references, eos), references)
    return rewards[target.layout.send(copies)].view(tokens.shape)
