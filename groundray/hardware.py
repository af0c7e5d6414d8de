"""Device and precision, chosen from what the machine has."""

import ctypes
import logging
import os
import platform
from dataclasses import dataclass
from functools import cache

import torch

from groundray.errors import GroundrayError

_MALLOC = {-1: 128, -2: 64, -3: 32}  # M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD
# Lengths of text seldom recur, but a search's numbers of rows do.
SHAPES_OF_SEARCH, SHAPES_OF_TEXT = 256, 64

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype
    has_int8: bool = False
    exact: bool = False
    has_kernels: bool = False  # whether our Triton kernels run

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
    if exact:
        return Hardware(chosen, torch.float32, exact=True)
    has_int8 = chosen.type == "cpu" and torch.cpu._is_avx2_supported()
    has_kernels = chosen.type == "cuda" and has_bf16 and has_triton()
    dtype = torch.bfloat16 if has_bf16 else torch.float32
    return Hardware(chosen, dtype, has_int8, has_kernels=has_kernels)


@cache
def has_triton() -> bool:
    """Triton comes with torch on Linux, but needs a C compiler and Python's headers."""
    os.environ.setdefault("TRITON_DEFAULT_FP_FUSION", "1")  # or it warns that its default changes
    try:
        import triton

        triton.runtime.driver.active.get_current_target()
    except Exception as error:
        logger.warning("the GPU runs without its fastest kernels, since Triton fails: %s", error)
        return False
    return True


def kernel_caches(shapes: int) -> dict[str, str]:
    """Environment variables. oneDNN keeps kernels for 1,024 shapes, which can double the memory."""
    return dict.fromkeys(("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"), str(shapes))


def malloc_settings(*more: str) -> dict[str, str]:
    """Environment variables. glibc's cached small blocks keep freed neighbours from merging."""
    knobs = ("tcache_count=0", "mxfast=0", *more)
    return {"GLIBC_TUNABLES": ":".join(f"glibc.malloc.{knob}" for knob in knobs)}


def settle_memory() -> None:
    """Once a network has loaded: return what loading freed, and keep what each pass frees.

    glibc hands blocks of a tensor's size back at once, and every pass would fault them in again.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.malloc_trim(0)
        for option, megabytes in _MALLOC.items():
            libc.mallopt(option, megabytes << 20)
