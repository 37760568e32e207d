"""Learning from ranked candidates: DPO, CPO, fine-tuning on MBR winners, and BRIO's ranking.

Departures: candidates are decoded in each update, by default from the model as it is then, and
not once beforehand. They are cool samples or a plain beam. Teacher forcing is mixed in.
"""

from typing import Literal

from pydantic import Field
from torch import Tensor
from torch.nn.functional import logsigmoid

from freerun.models.model import Encoding, Model
from freerun.models.sequences import Sequences
from freerun.strategies.candidates import CandidateOptions, candidates
from freerun.strategies.networks import frozen_copy
from freerun.strategies.outputs import LONGEST_OUTPUT, limits_for, rows_of, sequence_log_probs
from freerun.strategies.ranking import best_and_worst, consensus, ranked, ranking_losses
from freerun.strategies.rewards import RewardOptions, reward_for
from freerun.strategies.sequence_level import SequenceLevel, described
from freerun.strategies.strategy import Batch, Loss, Mean, Run, Update


class Preference(SequenceLevel):
    citation = (
        "DPO: Yang, Chen, Lin and Byrne 2024, NAACL; CPO: Xu et al. 2024; "
        "MBR: Finkelstein et al., arXiv:2309.10966; BRIO: Liu, Liu, Radev and Neubig 2022, ACL"
    )

    class Options(SequenceLevel.Options, CandidateOptions, RewardOptions):
        loss: Literal["dpo", "cpo", "mbr", "brio"] = "dpo"
        """DPO and CPO set the best against the worst, MBR imitates the best, BRIO orders all."""
        rank_by: Literal["reference", "consensus"] | None = None
        """Rank by the reward against the reference, or by the mean reward against the other
        candidates. By default `consensus` for `mbr`, and otherwise `reference`."""
        candidates_from: Literal["model", "start"] = "model"
        """The model as it learns, or a frozen copy of the starting model, as published."""
        temperature: float = Field(0.6, gt=0)
        """Divides the logits that candidates are drawn from."""
        beta: float = Field(0.1, gt=0)
        """For DPO and CPO, the scale of log-probabilities."""
        margin: float = Field(0.001, ge=0)
        """For BRIO, the gap between the scores of neighbouring ranks."""
        length_exponent: float = Field(1.0, ge=0)
        """For BRIO, a candidate's score is its log-probability over this power of its length."""

    options: Options

    def __init__(self, options: Options, run: Run) -> None:
        super().__init__(options, run)
        self.reward = reward_for(options, run)
        self.rank_by = options.rank_by or ("consensus" if options.loss == "mbr" else "reference")
        if options.loss == "dpo" or options.candidates_from == "start":
            self.start = frozen_copy(run.model)
        self.rows_per_source = 1 + LONGEST_OUTPUT * options.samples

    def objective(self, model: Model, batch: Batch, update: Update) -> Loss:
        target, options = batch.target, self.options
        encoding = model.encode(batch.source)
        decoder = model if options.candidates_from == "model" else self.start
        read = encoding if decoder is model else decoder.encode(batch.source)
        outputs = candidates(decoder, read, limits_for(target), options)
        rewards = self.reward(outputs, target).view(len(target), -1)  # [S, K]
        by_consensus = self.rank_by == "consensus"
        merits = consensus(outputs, len(target), self.reward) if by_consensus else rewards
        logged = described(outputs, rewards, target)
        outputs, merits, order = ranked(outputs, merits)
        logged |= {"winner_reward": Mean(rewards.gather(1, order[:, :1]).sum(), len(target))}

        if options.loss == "brio":
            lengths = outputs.layout.send(outputs.lengths).view_as(merits).clamp_min(1)
            scores = sequence_log_probs(model, encoding, outputs) / lengths**options.length_exponent
            losses = ranking_losses(scores, merits, options.margin)
        elif options.loss == "mbr":
            best = rows_of(outputs, len(target), slice(1))
            hidden = model.teacher_force(encoding, best)
            return model.loss(hidden, best.tokens, self.run.smoothing) / update.tokens, logged
        else:
            losses = self.pair_losses(model, batch, encoding, best_and_worst(outputs, merits))
        return losses.sum() / update.sentences, logged

    def pair_losses(
        self, model: Model, batch: Batch, encoding: Encoding, pairs: Sequences
    ) -> Tensor:
        log_p = sequence_log_probs(model, encoding, pairs)  # [S, 2]
        length = pairs.layout.send(pairs.lengths[::2].copy())  # the winner's, or 0 for a tie
        imitation = -log_p[:, 0] / length.clamp_min(1) if self.options.loss == "cpo" else 0
        if self.options.loss == "dpo":
            log_p = log_p - sequence_log_probs(self.start, self.start.encode(batch.source), pairs)
        winner, loser = log_p.unbind(1)
        return (imitation - logsigmoid(self.options.beta * (winner - loser))) * (length > 0)
