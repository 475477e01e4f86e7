"""Faster kernels for the same arithmetic on x86 CPUs."""

import math
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.modeling_outputs import BaseModelOutput

from .architectures import is_tested
from .memory import free_bytes, trim_heap

_TILE_ATTENTION = "ettc_tiles"
_USUAL_ROWS = 256
_sdpa = AttentionInterface()["sdpa"]


def has_fast_bfloat16() -> bool:
    """Whether this CPU multiplies bfloat16 in hardware. Without that, float32 is far faster."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def tune_for_cpu(model: Any) -> None:
    """Swap the faster kernels in for good, where they apply.

    The model computes what it did, but can no longer be saved, copied or moved.
    """
    layers = [m for m in model.modules() if type(m) is nn.Linear and "forward" not in vars(m)]
    if not (layers and is_tested(model) and _suits_packing(model)):
        return
    # Until now the weights may lie on disk.
    if 2 * sum(layer.weight.nbytes for layer in layers) > free_bytes(model.device):
        return
    for layer in layers:
        _pack(layer)
        trim_heap()  # the loader's threads allocated the old weight, where no new one goes
    if model.config.model_type in ("idefics3", "smolvlm"):
        _tune_tower(model.base_model.vision_model)


def _suits_packing(model: Any) -> bool:
    dtypes = {torch.float32, torch.bfloat16} if has_fast_bfloat16() else {torch.float32}
    return (
        torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
        and bool(torch.cpu.get_capabilities().get("avx2"))
        and all(weight.is_cpu and weight.dtype in dtypes for weight in model.parameters())
    )


def _prefers_mkl(dtype: torch.dtype) -> bool:
    """MKL beats oneDNN in float32 on Intel's CPUs, and is far slower on others."""
    on_intel = "Intel" in torch.cpu.get_capabilities().get("cpu_name", "")
    return on_intel and dtype == torch.float32 and bool(torch.backends.mkl.is_available())  # type: ignore[no-untyped-call]


def _pack(layer: Any) -> None:
    """Lay a linear layer's weight out once as its kernel wants it, not anew at every call."""
    weight = layer.weight.detach()
    # The ordinary copy is freed. NaN stands in, so that no use of it could go unseen.
    layer.weight = nn.Parameter(weight.new_full((), math.nan).expand_as(weight), False)
    if _prefers_mkl(weight.dtype):
        packed = torch.ops.mkl._mkl_reorder_linear_weight(weight, _USUAL_ROWS)
        layer.forward = partial(_mkl_linear, packed, layer.weight, layer.bias)
    else:
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS)
        layer.forward = partial(_onednn_linear, packed, layer.bias)


def _mkl_linear(packed: Tensor, shape: Tensor, bias: Tensor | None, inputs: Tensor) -> Any:
    rows = inputs.numel() // inputs.shape[-1]  # torch uses `packed` only if told that it fits
    return torch.ops.mkl._mkl_linear.default(inputs, packed, shape, bias, rows)


def _onednn_linear(
    packed: Tensor, bias: Tensor | None, inputs: Tensor, then: str = "none", variant: str = ""
) -> Any:
    return torch.ops.mkldnn._linear_pointwise.default(inputs, packed, bias, then, [], variant)


def _tune_tower(tower: Any) -> None:
    """Speed up attention and GELU, which otherwise take half of the time of SmolVLM's tower."""
    if tower.config._attn_implementation == "sdpa":
        tower.config._attn_implementation = _TILE_ATTENTION
    tower.encoder.forward = partial(_tile_by_tile, tower.encoder.forward)
    for mlp in (layer.mlp for layer in tower.encoder.layers):
        fusable = getattr(mlp.fc1.forward, "func", None) is _onednn_linear
        if fusable and tower.config.hidden_act == "gelu_pytorch_tanh":
            mlp.forward = partial(_fused_mlp, mlp)


def _tile_by_tile(encode: Any, inputs_embeds: Tensor, attention_mask: Tensor | None = None) -> Any:
    """Keep the activations small enough for the CPU's cache, and for malloc to reuse them."""
    tiles = torch.split(inputs_embeds.contiguous(), 1)  # every sum would keep them transposed
    masks = [None] * len(tiles) if attention_mask is None else torch.split(attention_mask, 1)
    encoded = [encode(*each)[0] for each in zip(tiles, masks, strict=True)]
    return BaseModelOutput(last_hidden_state=torch.cat(encoded))


def _fused_mlp(mlp: Any, inputs: Tensor) -> Any:
    return mlp.fc2(mlp.fc1(inputs, "gelu", "tanh"))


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
