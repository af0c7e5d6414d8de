"""Parts of the networks that match texts word by word. Token 0 stands for no word."""

from torch import Tensor, nn
from torch.nn import functional

from groundray.networks.packing import attention_bias

_POOL = 3
_GAIN = 4


def attend_to(query: Tensor, key: Tensor, present: Tensor, value: Tensor | None = None) -> Tensor:
    """Where no key is present, all are visible: an empty utterance must give no NaN."""
    visible = present | ~present.any(-1, keepdim=True)
    logits: Tensor = query @ key.mT * query.shape[-1] ** -0.5
    weights = (logits + attention_bias(visible[..., None, :], logits.dtype)).softmax(-1)
    return weights @ (key if value is None else value)


def cosines(rows: Tensor, columns: Tensor) -> Tensor:
    """A row of zeros, as of no word, matches nothing."""
    return functional.normalize(rows, dim=-1) @ functional.normalize(columns, dim=-1).mT


def importance(rows: Tensor, columns: Tensor) -> Tensor:
    """Of each pair of words, from their embeddings: as in a dot product, their lengths."""
    ours, theirs = (x.square().mean(-1, keepdim=True).add(1e-8).sqrt() for x in (rows, columns))
    return _GAIN * ours * theirs.mT


def perceptron(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class Patterns(nn.Module):
    """Two layers of convolution and pooling, from square matrices of matches to one vector."""

    def __init__(self, channels: int, size: int, outputs: int, filters: tuple[int, int]) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for count in filters:
            pool = nn.MaxPool2d(_POOL, ceil_mode=True)
            self.layers.extend([nn.Conv2d(channels, count, 3, padding=1), pool, nn.ReLU()])
            channels, size = count, -(-size // _POOL)
        self.layers.extend([nn.Flatten(), nn.Linear(channels * size * size, outputs), nn.ReLU()])

    def forward(self, matrices: Tensor) -> Tensor:
        """[..., rows, columns, channels] -> [..., outputs]"""
        vectors: Tensor = self.layers(matrices.flatten(0, -4).permute(0, 3, 1, 2))
        return vectors.view(*matrices.shape[:-3], -1)
