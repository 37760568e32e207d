"""How many multiply-adds a run's updates take, so that a control can be given as many.

They are those of matrix products, convolutions and attention, forward and backward and in a
method's own decoding, without the optimiser's.
"""

import copy
from collections.abc import Callable
from statistics import fmean
from typing import Any

import torch
from torch.utils import flop_counter
from torch.utils._python_dispatch import TorchDispatchMode

from freerun.corpus.subwords import Subwords
from freerun.files import read_json, write_json
from freerun.models.model import Model
from freerun.training.learner import reseed
from freerun.training.ranks import Ranks
from freerun.training.setting import Setting, run_seed
from freerun.training.task import TrainingTask

COUNTED_UPDATES = 6
MATCH = "match.json"

aten = torch.ops.aten
# Torch's formulas leave out the CPU's packed products, and its fused attention, whose arguments
# begin as the GPU's do.
FORMULAS: dict[Any, Callable[..., int]] = flop_counter.flop_registry | {
    aten._scaled_dot_product_flash_attention_for_cpu: (
        flop_counter.flop_registry[aten._scaled_dot_product_flash_attention]
    ),
    aten._scaled_dot_product_flash_attention_for_cpu_backward: (
        flop_counter.flop_registry[aten._scaled_dot_product_flash_attention_backward]
    ),
    torch.ops.mkldnn._linear_pointwise: lambda x, weight, *_, **__: 2 * len(weight) * x.numel(),
}


class Counter(TorchDispatchMode):
    """`FlopCounterMode` without its hooks on modules, which assume one plain backward pass."""

    multiply_adds = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs or {})
        if formula := FORMULAS.get(func.overloadpacket):
            self.multiply_adds += formula(*args, **kwargs or {}, out_val=result) // 2
        return result


def multiply_adds(task: TrainingTask, model: Model, subwords: Subwords) -> float:
    """Of a whole run, from a few of its updates on a copy of the starting model."""
    setting, total = Setting(task, model, subwords), 0.0
    if setting.budget.steps == 0:
        return total
    reseed(model.device, run_seed(task))
    learner, updates = setting.learner(copy.deepcopy(model), Ranks()), setting.updates()
    tokens = min(setting.budget.batch_tokens, int(setting.pairs.target_lengths.sum()))  # an update
    for stage in range(-learner.strategy.preparation_steps, 0), range(setting.budget.steps):
        counts = []
        for index in spread(stage):
            share = updates.share(index, 0, 1)
            # cuDNN would hide a recurrent layer's products in one kernel.
            with Counter() as counter, torch.backends.cudnn.flags(enabled=False):
                _, logged = learner.gradient(share)
            with torch.no_grad():
                learner.strategy.after_update(share.update, logged)
            counts.append(counter.multiply_adds / share.update.tokens)
        if counts:
            total += len(stage) * tokens * fmean(counts)
    return total


def spread(stage: range) -> list[int]:
    """The middles of equal parts. Preparation's last update is one, since it may conclude it."""
    count = min(COUNTED_UPDATES, len(stage))
    middles = [stage[(2 * part + 1) * len(stage) // (2 * count)] for part in range(count)]
    return [*middles[:-1], -1] if stage.start < 0 else middles


def matching_ratio(task: TrainingTask, model: Model, subwords: Subwords, ranks: Ranks) -> float:
    """The rival's arithmetic over this task's. It is counted once, and a resumed run reads it."""
    assert task.match
    path, ratio = task.work / MATCH, 1.0
    if ranks.is_first:
        if not path.exists():
            rival = task.model_copy(update=dict(task.match))
            with torch.random.fork_rng([model.device] if model.device.type == "cuda" else []):
                own, rivals = (multiply_adds(each, model, subwords) for each in (task, rival))
            write_json(path, {"ratio": rivals / own if own else 1.0})
        ratio = read_json(path)["ratio"]
    return ranks.gather(ratio)[0]
