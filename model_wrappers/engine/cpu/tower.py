"""SmolVLM's vision tower, half of whose time would otherwise go to attention and GELU."""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.modeling_outputs import BaseModelOutput

from .packing import OneDnn

_TILE_ATTENTION = "ettc_tiles"
_sdpa = AttentionInterface()["sdpa"]


def tune_tower(tower: Any) -> None:
    """Speed up a tower whose linear layers are packed."""
    if tower.config._attn_implementation == "sdpa":
        tower.config._attn_implementation = _TILE_ATTENTION
    tower.encoder.forward = partial(_tile_by_tile, tower.encoder.forward)
    for mlp in (layer.mlp for layer in tower.encoder.layers):
        if isinstance(mlp.fc1.forward, OneDnn) and tower.config.hidden_act == "gelu_pytorch_tanh":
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
