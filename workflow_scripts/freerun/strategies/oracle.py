"""What the word and the sentence oracle share (Zhang et al. 2019)."""

from pydantic import Field

from freerun.models.sequences import Integers
from freerun.strategies.mixed_inputs import MixedInputs
from freerun.strategies.schedules import Floats, decay
from freerun.strategies.strategy import Update

CITATION = "Zhang, Feng, Meng, You and Liu 2019, ACL"
PUBLISHED_STEPS = 40_000


class Oracle(MixedInputs):
    class Options(MixedInputs.Options):
        mu: float = Field(5800.0, ge=1)
        """Update i keeps gold with probability mu / (mu + exp(i / mu)). With 5800 that ends at
        0.85, and with 4000 at 0.15."""
        rescale: bool = True
        """Count i as if the run had 40,000 updates."""
        noise: float = Field(1.0, ge=0)
        """The scale of the Gumbel noise on the model's scores; 0 for none."""

    def keep_gold(self, update: Update, slots: Integers) -> Floats:
        stretch = PUBLISHED_STEPS / self.run.steps if self.options.rescale else 1
        return decay("sigmoid", self.options.mu, update.index * stretch)
