"""Unmasked attention that also returns its normaliser, so that parts can be joined."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

Kernel = Callable[[Tensor, Tensor, Tensor, float], tuple[Tensor, Tensor]]
"""Queries, keys, values (batch x heads x tokens x size) and scale, to outputs and log-sum-exps."""


def portable(queries: Tensor, keys: Tensor, values: Tensor, scale: float) -> tuple[Tensor, Tensor]:
    """Attend by the definition, on any device."""
    scores = queries.float() @ keys.float().mT * scale
    return scores.softmax(-1).to(values.dtype) @ values, scores.logsumexp(-1)


def _cpu(queries: Tensor, keys: Tensor, values: Tensor, scale: float) -> tuple[Tensor, Tensor]:
    return torch._scaled_dot_product_flash_attention_for_cpu(queries, keys, values, scale=scale)


def _cuda(queries: Tensor, keys: Tensor, values: Tensor, scale: float) -> tuple[Tensor, Tensor]:
    outputs, sums, *_ = torch._scaled_dot_product_efficient_attention(
        queries, keys, values, None, True, scale=scale
    )
    return outputs, sums[..., : queries.shape[2]]  # padded to a multiple of 32


@cache
def best_kernel(device: torch.device, dtype: torch.dtype, size: int) -> Kernel:
    """Return torch's fused kernel if it runs here and agrees with the definition.

    The fused kernels are private to torch, and not every GPU has one for every dtype and size.
    """
    fused = {"cpu": _cpu, "cuda": _cuda}.get(device.type, portable)
    numbers = torch.randn(3, 2, 2, 40, size, generator=torch.Generator().manual_seed(0))
    queries, keys, values = numbers.to(device, dtype)
    trial = queries[:, :, 1:4], keys[:, :, 2:37], values[:, :, 2:37], 0.5 / size**0.5
    try:
        torch.testing.assert_close(fused(*trial), portable(*trial), atol=0.02, rtol=0)
    except (AssertionError, AttributeError, RuntimeError, TypeError):
        return portable
    return fused
