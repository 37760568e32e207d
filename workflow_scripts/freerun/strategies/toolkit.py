"""The one module that a user's own strategy imports from. docs/own-strategy.md has an example.

Import statements are what a job's key follows, so each method is named here and not looked up.
"""

# ruff: noqa: F401

from pydantic import Field

from freerun.models.model import Encoding, Model
from freerun.models.sequences import Layout, Sequences
from freerun.search.beam import beam_search
from freerun.search.choosing import most_likely, sampled, top_k
from freerun.search.generate import generate, roll_out
from freerun.search.options import DecodeOptions
from freerun.strategies.actor_critic import ActorCritic
from freerun.strategies.confidence_aware import ConfidenceAware
from freerun.strategies.error_correction import ErrorCorrection
from freerun.strategies.mixed_inputs import MixedInputs
from freerun.strategies.mixer import Mixer
from freerun.strategies.mrt import MinimumRisk
from freerun.strategies.networks import frozen_copy
from freerun.strategies.outputs import sequence_log_probs
from freerun.strategies.preference import Preference
from freerun.strategies.probabilistic_ngram import ProbabilisticNgram
from freerun.strategies.professor_forcing import ProfessorForcing
from freerun.strategies.r_drop import RDrop
from freerun.strategies.rewards import RewardOptions, reward_for, sentence_bleu
from freerun.strategies.schedules import decay
from freerun.strategies.searnn import Searnn
from freerun.strategies.self_critical import SelfCritical
from freerun.strategies.sentence_oracle import SentenceOracle
from freerun.strategies.seqgan import SeqGan
from freerun.strategies.sequence_level import SequenceLevel
from freerun.strategies.ss_composite import CompositeSampling
from freerun.strategies.ss_decoding import SamplingByDecodingSteps
from freerun.strategies.ss_training import SamplingByTrainingSteps
from freerun.strategies.strategy import Batch, Loss, Mean, Run, Strategy, Update
from freerun.strategies.target_denoising import TargetDenoising
from freerun.strategies.teacher_forcing import TeacherForcing
from freerun.strategies.teaforn import TeaForN
from freerun.strategies.two_pass import TwoPass
from freerun.strategies.word_oracle import WordOracle
