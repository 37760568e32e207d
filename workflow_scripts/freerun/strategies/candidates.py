"""Several outputs for each source, for methods that compare them with each other."""

from typing import Literal

from pydantic import Field

from freerun.models.model import Encoding, Model
from freerun.models.sequences import Integers, Sequences
from freerun.options import Options
from freerun.search.beam import beam_search
from freerun.search.choosing import sampled
from freerun.search.generate import generate
from freerun.search.options import DecodeOptions


class CandidateOptions(Options):
    samples: int = Field(8, ge=2, le=1000)
    """Candidates decoded for each source, before duplicates are dropped."""
    search: Literal["sample", "beam"] = "sample"
    """Draw the candidates, or take a beam's hypotheses."""
    temperature: float = Field(1.0, gt=0)
    """Divides the logits that candidates are drawn from."""


def candidates(
    model: Model, encoding: Encoding, limits: Integers, options: CandidateOptions
) -> Sequences:
    """`samples` rows for each source. A beam that finishes fewer leaves the last ones empty."""
    rows = options.samples
    if options.search == "sample":
        return generate(model, encoding, lambda z: sampled(z / options.temperature), limits, rows)
    beams = beam_search(model, encoding, DecodeOptions(beam=rows), limits)
    texts = [beam[at].tokens if at < len(beam) else [] for beam in beams for at in range(rows)]
    return Sequences.from_lists(texts, model.device)
