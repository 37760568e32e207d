"""Where T5 and the descendants of BART keep their parts."""

from functools import partial
from typing import Any

from torch import nn

from freerun.models.pretrained.layers import (
    Distances,
    DistanceTable,
    FeedForward,
    Layer,
    Positions,
    SelfAttention,
    SourceAttention,
    Stack,
    Style,
)
from freerun.models.pretrained.network import Pretrained


class Bart(Pretrained):
    """BART, mBART, PEGASUS, Marian and M2M-100, which differ in their norms and positions."""

    def style(self, config: Any) -> Style:
        pre_norm = config.model_type not in ("bart", "marian")
        return Style(pre_norm, config.dropout, config.attention_dropout, config.activation_dropout)

    def stack(self, theirs: Any, style: Style) -> Stack:
        return Stack(
            style,
            [self._layer(layer, style) for layer in theirs.layers],
            self._positions(theirs.embed_positions, theirs.config.model_type),
            scale=theirs.config.d_model**0.5 if theirs.config.scale_embedding else 1.0,
            first_norm=getattr(theirs, "layernorm_embedding", None),
            last_norm=getattr(theirs, "layer_norm", None),
        )

    @staticmethod
    def _positions(theirs: Any, family: str) -> Positions:
        if family in ("bart", "mbart"):
            return Positions(theirs, first=theirs.offset)
        if family == "m2m_100":
            return Positions(theirs.weights, first=theirs.padding_idx + 1)
        return Positions(theirs.weight)

    @staticmethod
    def _layer(theirs: Any, style: Style) -> Layer:
        def parts(attention: Any) -> tuple[list[nn.Linear], int]:
            maps = [attention.q_proj, attention.k_proj, attention.v_proj, attention.out_proj]
            return maps, attention.num_heads

        own = SelfAttention(style, theirs.self_attn_layer_norm, *parts(theirs.self_attn))
        source = None
        if hasattr(theirs, "encoder_attn"):
            norm = theirs.encoder_attn_layer_norm
            source = SourceAttention(style, norm, *parts(theirs.encoder_attn))
        dense = theirs.fc1, theirs.activation_fn, theirs.fc2
        return Layer(own, source, FeedForward(style, theirs.final_layer_norm, *dense))


class T5(Pretrained):
    """T5, with T5 1.1, FLAN-T5 and ByT5, and mT5 and umT5."""

    def __init__(self, network: Any, *settings: Any) -> None:
        super().__init__(network, *settings)
        if network.config.model_type != "mt5" and network.config.scale_decoder_outputs:
            self.output_scale = self.width**-0.5

    def style(self, config: Any) -> Style:
        rate = config.dropout_rate
        return Style(True, rate, rate, rate, scales_scores=False)

    def stack(self, theirs: Any, style: Style) -> Stack:
        layers = [self._layer(block, style, theirs.config) for block in theirs.block]
        return Stack(style, layers, last_norm=rms(theirs.final_layer_norm), drops_output=True)

    def _layer(self, block: Any, style: Style, config: Any) -> Layer:
        def parts(attention: Any) -> tuple[list[nn.Linear], int]:
            return [attention.q, attention.k, attention.v, attention.o], config.num_heads

        first, *middle, last = block.layer
        own = SelfAttention(style, rms(first.layer_norm), *parts(first.SelfAttention))
        source = None
        if middle:
            norm = rms(middle[0].layer_norm)
            source = SourceAttention(style, norm, *parts(middle[0].EncDecAttention))
        dense = last.DenseReluDense
        input, gated = (dense.wi_0, dense.wi_1) if config.is_gated_act else (dense.wi, None)
        feed_forward = FeedForward(style, rms(last.layer_norm), input, dense.act, dense.wo, gated)
        return Layer(own, source, feed_forward, self._distance_table(first.SelfAttention, config))

    @staticmethod
    def _distance_table(attention: Any, config: Any) -> DistanceTable | None:
        if not attention.has_relative_attention_bias:
            return None
        bucket, reach = attention._relative_position_bucket, config.relative_attention_max_distance
        if config.model_type != "umt5":  # whose method knows its own settings
            bucket = partial(
                bucket,
                bidirectional=not attention.is_decoder,
                num_buckets=config.relative_attention_num_buckets,
                max_distance=reach,
            )
        return DistanceTable(Distances(bucket, reach), attention.relative_attention_bias)


def rms(theirs: Any) -> nn.RMSNorm:
    """T5's norm as torch's own, which is one kernel on a GPU."""
    norm = nn.RMSNorm(len(theirs.weight), theirs.variance_epsilon)
    norm.weight = theirs.weight
    return norm
