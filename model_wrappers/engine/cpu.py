"""Faster kernels for the same arithmetic on x86 CPUs."""

from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface

from .architectures import is_tested
from .memory import free_bytes
from .stock import replaced

_TILE_ATTENTION = "ettc_tiles"
_TILED_TOWERS = {"idefics3_vision", "smolvlm_vision"}
_sdpa = AttentionInterface()["sdpa"]


def has_fast_bfloat16() -> bool:
    """Whether this CPU multiplies bfloat16 in hardware. Without that, float32 is far faster."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextmanager
def tuned_for_cpu(model: Any) -> Generator[None, None, None]:
    """Swap the faster kernels in, where they apply, for the length of a `with` block."""
    with ExitStack() as stack:
        if is_tested(model) and _suits_onednn(model):
            for module in _worth_packing(model):
                module.forward = partial(_linear, _pack(module.weight), module.bias)
                stack.callback(delattr, module, "forward")
            tower = getattr(model.config, "vision_config", None)
            if tower and tower.model_type in _TILED_TOWERS and tower._attn_implementation == "sdpa":
                stack.enter_context(replaced(tower, "_attn_implementation", _TILE_ATTENTION))
        yield


def _suits_onednn(model: Any) -> bool:
    dtypes = {torch.float32, torch.bfloat16} if has_fast_bfloat16() else {torch.float32}
    return (
        torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
        and bool(torch.cpu.get_capabilities().get("avx2"))
        and all(weight.is_cpu and weight.dtype in dtypes for weight in model.parameters())
    )


def _worth_packing(model: Any) -> list[Any]:
    """Return the ordinary linear layers, if there is ample room for a second copy of them."""
    layers = [m for m in model.modules() if type(m) is nn.Linear and "forward" not in vars(m)]
    size = sum(layer.weight.nbytes for layer in layers)
    return layers if 4 * size < free_bytes(model.device) else []


def _pack(weight: Tensor) -> Any:
    """Lay a weight out as oneDNN wants it, which `F.linear` does anew at every call."""
    return torch.ops.mkldnn._reorder_linear_weight(weight.detach(), 128)


def _linear(weight: Tensor, bias: Tensor | None, inputs: Tensor) -> Any:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


def _attend_within_tiles(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, **options: Any
) -> Any:
    """Attend one head at a time, whose scores stay in the CPU's cache, at oneDNN's full rate."""
    if mask is not None or query.dtype != torch.bfloat16:
        return _sdpa(module, query, key, value, mask, **options)
    outputs = torch.empty_like(query)
    for tile in zip(outputs, query * options["scaling"], key, value, strict=True):
        for output, queries, keys, values in zip(*tile, strict=True):
            output.copy_((queries @ keys.T).softmax(-1) @ values)
    return outputs.transpose(1, 2), None


AttentionInterface.register(_TILE_ATTENTION, _attend_within_tiles)
AttentionMaskInterface.register(_TILE_ATTENTION, AttentionMaskInterface()["sdpa"])
