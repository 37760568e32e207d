"""The word oracle: a replaced slot reads argmax(z + s G), with Gumbel noise G on the logits z.

Departures: the noise has a scale s, since the paper's temperature cannot move an argmax. The
logits come from one pass over gold inputs on recurrent models too, as on the paper's Transformer.
The schedule is stretched to the length of the run.
"""

from torch import Tensor

from freerun.models.model import Encoding, Model
from freerun.models.sequences import Integers
from freerun.search.choosing import most_likely, sampled
from freerun.strategies.oracle import CITATION, Oracle
from freerun.strategies.strategy import Batch
from freerun.strategies.two_pass import first_pass


class WordOracle(Oracle):
    citation = CITATION
    options: Oracle.Options

    def replacements(
        self, model: Model, batch: Batch, encoding: Encoding, gold: Tensor, replaced: Integers
    ) -> Tensor:
        logits = first_pass(model, encoding, gold, batch.target.layout, replaced)
        return model.embed(self.choose(logits))

    def choose(self, logits: Tensor) -> Tensor:
        """argmax(z + s G) is a draw from softmax(z / s), which takes no noise for each token."""
        scale = self.options.noise
        return sampled(logits.float() / scale) if scale else most_likely(logits)
