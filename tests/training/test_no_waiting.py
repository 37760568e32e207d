"""An update that does not decode never reads from its device.

Torch's meta device stands in for a GPU: it holds no values, so any read of one fails.
"""

from contextlib import nullcontext

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from freerun.models import additive, cross_entropy
from freerun.training.batches import Updates
from freerun.training.learner import Learner
from freerun.training.options import TrainingOptions
from freerun.training.ranks import Ranks
from toys import ARCHITECTURES, toy_model, toy_pairs, toy_strategy

METHODS = ["teacher_forcing", "ss_training", "ss_composite", "word_oracle", "confidence_aware"]
METHODS += ["target_denoising", "teaforn", "r_drop", "error_correction"]


class NoBlockingCopies(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        result = operation(*arguments, **keywords or {})
        tensors = [each for each in tree_leaves([arguments, result]) if torch.is_tensor(each)]
        if len({tensor.device for tensor in tensors if tensor.ndim}) > 1:
            assert (keywords or {}).get("non_blocking"), f"{operation} mixes host and device"
        return result


@pytest.mark.parametrize(
    ("kind", "method"),
    [(kind, "ss_decoding") for kind in ARCHITECTURES] + [("two-streams", name) for name in METHODS],
)
def test_the_gradient_is_computed_without_reading_the_device(toy_corpus, monkeypatch, kind, method):
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda *_: False)
    monkeypatch.setitem(cross_entropy.CHUNK_LOGITS, "meta", 2**20)
    monkeypatch.setitem(additive.CHUNK_VALUES, "meta", 2**20)
    model = toy_model(kind, vocabulary=360).to("meta")
    options = TrainingOptions(precision="fp32")
    learner = Learner(model, toy_strategy(method, model), options, 1, Ranks(), device_tokens=4096)
    share = Updates(toy_pairs(toy_corpus, range(12)), 100, seed=1).share(99, 0, 1)
    with NoBlockingCopies():
        loss, _ = learner.gradient(share)
    assert loss.is_meta
