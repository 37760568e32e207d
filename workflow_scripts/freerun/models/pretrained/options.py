"""What a study says of a model that it starts from, and what is settled when it is fetched."""

from typing import Literal

from pydantic import Field

from freerun.options import Options

# Each `model_type` of Transformers that works, and the one whose layers it has.
FAMILIES = {
    "bart": "bart",
    "mbart": "bart",
    "pegasus": "bart",
    "marian": "bart",
    "m2m_100": "bart",
    "t5": "t5",
    "mt5": "t5",
    "umt5": "t5",
    "prophetnet": "prophetnet",
}


class PretrainedOptions(Options):
    kind: Literal["pretrained"] = "pretrained"
    pretrained: str = Field(min_length=1)
    """A name on the Hugging Face hub, or a folder: Hugging Face's or freerun's."""
    revision: str | None = None
    """A branch, tag or commit on the hub. By default the main branch, when first fetched. The
    commit is recorded in `origin.json` of the row `untuned`, and in each `model.json`."""
    prefix: str | None = None
    """Text before each source, such as `'summarize: '`. By default the model's own for the task and
    the languages."""
    languages: dict[str, str] = Field(default_factory=dict)
    """Stand-ins: for a language that the model lacks, the one whose code it gets."""
    dropout: float | None = Field(None, ge=0, lt=1)
    """On embeddings and on each block's output. By default the model's own."""
    attention_dropout: float | None = Field(None, ge=0, lt=1)
    """On the attention weights. By default the model's own."""
    activation_dropout: float | None = Field(None, ge=0, lt=1)
    """Inside each feed-forward block. By default the model's own."""

    @property
    def rates(self) -> dict[str, float]:
        """The dropout rates that replace the model's own."""
        names = {"dropout", "attention_dropout", "activation_dropout"}
        return self.model_dump(include=names, exclude_none=True)


class Framing(Options):
    """The tokens that a model adds to its inputs, and that search and strategies never see."""

    before_source: list[int]  # a start or language token, and the task's prefix
    after_source: list[int]  # after its EOS
    before_target: list[int] = Field(min_length=1)  # the start token, and any forced one
    eos: int
    banned: list[int]
