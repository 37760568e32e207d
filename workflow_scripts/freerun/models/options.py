"""The settings of each kind of network, and the presets that a study starts from."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from freerun.models.pretrained.options import PretrainedOptions
from freerun.options import Options

SETTINGS = "model.json"  # in a model folder

Precision = Literal["auto", "fp32", "bf16"]
Rate = Annotated[float, Field(ge=0, lt=1)]
Layers = Annotated[int, Field(ge=1, le=128)]
Width = Annotated[int, Field(ge=2, le=65_536, multiple_of=2)]


class TransformerOptions(Options):
    kind: Literal["transformer"] = "transformer"
    encoder_layers: Layers
    """The depth of the encoder."""
    decoder_layers: Layers
    """The depth of the decoder."""
    width: Width
    """The size of the embeddings and hidden vectors."""
    feed_forward: Width
    """The inner size of each feed-forward block."""
    heads: int = Field(ge=1)
    """Attention heads. It must divide `width`."""
    norm: Literal["pre", "post"] = "pre"
    """Normalise each block's input (pre), or its output after the residual sum (post)."""
    dropout: Rate = 0.1
    """On embeddings and on each block's output."""
    attention_dropout: Rate = 0.0
    """On the attention weights."""
    activation_dropout: Rate = 0.0
    """Inside each feed-forward block."""
    two_streams: bool = False
    """Decode with a content and a query stream (Song et al. 2020), at twice the decoder's work. The
    method `error_correction` needs it."""

    @model_validator(mode="after")
    def heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} is not a multiple of heads {self.heads}")
        return self


class RecurrentOptions(Options):
    width: Width = 256
    """The size of the embeddings and of every recurrent state."""
    dropout: Rate = 0.3
    """On embeddings, and on the outputs of the encoder and the decoder."""


class GruOptions(RecurrentOptions):
    kind: Literal["gru"] = "gru"


class RnnSearchOptions(RecurrentOptions):
    kind: Literal["rnnsearch"] = "rnnsearch"


Architecture = Annotated[
    TransformerOptions | GruOptions | RnnSearchOptions | PretrainedOptions,
    Field(discriminator="kind"),
]


def published(width: int, heads: int, dropout: float) -> TransformerOptions:
    """The Transformers of Liu et al. 2021, Table 7."""
    return TransformerOptions(
        encoder_layers=6,
        decoder_layers=6,
        width=width,
        feed_forward=4 * width,
        heads=heads,
        norm="post",
        dropout=dropout,
        attention_dropout=0.1,
        activation_dropout=0.1,
    )


PRESETS: dict[str, Architecture] = {
    "transformer-tiny": TransformerOptions(
        encoder_layers=3, decoder_layers=2, width=128, feed_forward=512, heads=4
    ),
    "transformer-small": TransformerOptions(
        encoder_layers=3, decoder_layers=3, width=256, feed_forward=1024, heads=4
    ),
    "transformer-base": published(width=512, heads=8, dropout=0.1),
    "transformer-big": published(width=1024, heads=16, dropout=0.3),
    "gru": GruOptions(),
    "rnnsearch": RnnSearchOptions(width=512),  # the size in Zhang et al. 2019
}
