"""The kind of number in which the learner multiplies matrices, and the quickest way that torch has to do so.

Matrix products are most of a learner's work. bfloat16 is the upper half of a float32, so it has the same range, and two
to three decimal digits. A processor with instructions for it multiplies twice as fast, and still adds up in float32.
"""

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_features

from exo.config import PPOConfig

ONEDNN_IS_QUICKER = torch.backends.mkldnn.is_available() and get_host_cpu_features().get("avx512f", False)
"""Whether float32 products should go to the library oneDNN, and not to MKL as torch would have it.

On AMD's processors only oneDNN uses AVX-512, and is then twice as fast. Without AVX-512 it is a tenth slower than MKL.
"""
NARROW = 16
"""A float32 product that has a side this short takes less time than a call to oneDNN does."""


def has_fast_bfloat16() -> bool:
    """Return whether this processor has instructions that multiply bfloat16. Without them it is slower than float32."""
    return get_host_cpu_features().get("avx512bf16", False)


def dtype_of(settings: PPOConfig) -> torch.dtype:
    """Return the kind of number that `ppo.precision` comes to on this machine."""
    if settings.precision == "auto":
        return torch.bfloat16 if settings.device == "cpu" and has_fast_bfloat16() else torch.float32
    return getattr(torch, settings.precision)


def product(left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    """Return the matrix product `left @ right`. Torch gives bfloat16 to oneDNN by itself."""
    if ONEDNN_IS_QUICKER and left.dtype == torch.float32 and left.is_cpu and min(*left.shape, right.shape[1]) > NARROW:
        return torch.ops.mkldnn._linear_pointwise(left, right.T, None, "none", [], "")  # with no bias or activation
    return torch.mm(left, right)


def as_array(tensor: torch.Tensor) -> np.ndarray:
    """Return a view of a tensor on the CPU for a compiled loop, as `exo.rl.bfloat16` describes."""
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()
