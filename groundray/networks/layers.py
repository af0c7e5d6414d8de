"""The post-norm transformer layer that BERT and BART share, on sequences laid end to end."""

from dataclasses import dataclass

from torch import Tensor

from groundray.networks.attention import attend_within
from groundray.networks.packing import Packing
from groundray.networks.weights import Closing, Function


@dataclass(frozen=True)
class Sublayer:
    """Project in and mix; then project out, add to the input and normalise."""

    inward: Function
    close: Closing

    def __call__(self, x: Tensor, mix: Function, residual: Tensor | None = None) -> Tensor:
        return self.close(mix(self.inward(x)), x if residual is None else residual)


@dataclass(frozen=True)
class Layer:
    heads: int
    attention_rate: float
    attention: Sublayer
    feed_forward: Sublayer  # its `inward` includes the activation

    def self_attention(self, x: Tensor, packing: Packing) -> Tensor:
        heads, rate = self.heads, self.attention_rate
        return self.attention(x, lambda projected: attend_within(projected, packing, heads, rate))

    def finish(self, x: Tensor) -> Tensor:
        return self.feed_forward(x, lambda wide: wide)
