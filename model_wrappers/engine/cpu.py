"""Faster kernels for the same arithmetic on x86 CPUs."""

import math
from collections import Counter
from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.modeling_outputs import BaseModelOutput

from .architectures import is_tested
from .memory import free_bytes
from .stock import replaced, shadowed

_TILE_ATTENTION = "ettc_tiles"
_sdpa = AttentionInterface()["sdpa"]


def has_fast_bfloat16() -> bool:
    """Whether this CPU multiplies bfloat16 in hardware. Without that, float32 is far faster."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextmanager
def tuned_for_cpu(model: Any) -> Generator[None, None, None]:
    """Swap the faster kernels in, where they apply, for the length of a `with` block."""
    with ExitStack() as undo:
        if is_tested(model) and _suits_onednn(model):
            _pack_linear_layers(model, undo)
            if model.config.model_type in ("idefics3", "smolvlm"):
                _tune_tower(model.base_model.vision_model, undo)
        yield


def _suits_onednn(model: Any) -> bool:
    dtypes = {torch.float32, torch.bfloat16} if has_fast_bfloat16() else {torch.float32}
    return (
        torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
        and bool(torch.cpu.get_capabilities().get("avx2"))
        and all(weight.is_cpu and weight.dtype in dtypes for weight in model.parameters())
    )


class _PackedLinear:
    """A linear layer's weight laid out once as oneDNN wants it, not anew at every call."""

    def __init__(self, layer: nn.Linear) -> None:
        self._weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), 128)
        self._bias = layer.bias

    def __call__(self, inputs: Tensor, then: str = "none", variant: str = "") -> Any:
        linear = torch.ops.mkldnn._linear_pointwise
        return linear(inputs, self._weight, self._bias, then, [], variant)

    @contextmanager
    def instead_of(self, weight: nn.Parameter) -> Generator[None, None, None]:
        """Free the ordinary weight meanwhile. NaN stands in, so that no use of it goes unseen."""
        weight.data = weight.new_full((), math.nan).expand_as(weight)
        try:
            yield
        finally:
            weight.data = self._weight.to_dense()
            del self._weight


def _pack_linear_layers(model: Any, undo: ExitStack) -> None:
    """Pack the ordinary linear layers, if they fit in memory. Until now they may lie on disk."""
    layers: list[Any] = [
        m for m in model.modules() if type(m) is nn.Linear and "forward" not in vars(m)
    ]
    uses = Counter(
        weight.data_ptr() for _, weight in model.named_parameters(remove_duplicate=False)
    )
    untied = {layer for layer in layers if uses[layer.weight.data_ptr()] == 1}
    if 2 * sum(layer.weight.nbytes for layer in layers) < free_bytes(model.device):
        for layer in layers:
            undo.enter_context(shadowed(layer, "forward", packed := _PackedLinear(layer)))
            if layer in untied:
                undo.enter_context(packed.instead_of(layer.weight))


def _tune_tower(tower: Any, undo: ExitStack) -> None:
    """Speed up attention and GELU, which otherwise take half of the time of SmolVLM's tower."""
    if tower.config._attn_implementation == "sdpa":
        undo.enter_context(replaced(tower.config, "_attn_implementation", _TILE_ATTENTION))
    if "forward" not in vars(encoder := tower.encoder):
        undo.enter_context(shadowed(encoder, "forward", partial(_tile_by_tile, encoder.forward)))
    for mlp in (layer.mlp for layer in encoder.layers):
        packed = isinstance(mlp.fc1.forward, _PackedLinear)
        if packed and tower.config.hidden_act == "gelu_pytorch_tanh":
            undo.enter_context(shadowed(mlp, "forward", partial(_fused_mlp, mlp)))


def _tile_by_tile(encode: Any, inputs_embeds: Tensor, attention_mask: Tensor | None = None) -> Any:
    """Keep the activations small enough for the CPU's cache, and for malloc to reuse them."""
    masks = [None] * len(inputs_embeds) if attention_mask is None else attention_mask.split(1)
    tiles = [encode(*each)[0] for each in zip(inputs_embeds.split(1), masks, strict=True)]
    return BaseModelOutput(last_hidden_state=torch.cat(tiles))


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
