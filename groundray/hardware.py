"""Device and precision, chosen from what the machine has."""

from dataclasses import dataclass

import torch

from groundray.errors import GroundrayError


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype

    @property
    def is_cpu(self) -> bool:
        return self.device.type == "cpu"


def detect(device: str, exact: bool) -> Hardware:
    """bf16 only where there are instructions for it: emulated, it is slower than fp32."""
    if device == "cuda" and not torch.cuda.is_available():
        raise GroundrayError("device=cuda, but torch finds no GPU")
    if device != "cpu" and torch.cuda.is_available():
        chosen = torch.device("cuda", torch.cuda.current_device())
        has_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        chosen = torch.device("cpu")
        has_bf16 = torch.cpu._is_avx512_bf16_supported()
    return Hardware(chosen, torch.bfloat16 if has_bf16 and not exact else torch.float32)
