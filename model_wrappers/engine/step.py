"""One pass of the model's own layers over a batch of groups, with our attention in them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, DynamicCache

from ettc_lmms.errors import EttcError

from .group import Group
from .kernels import best_kernel
from .stock import replaced

_ATTENTION = "ettc_shared_prompt"


@torch.inference_mode()
def step(model: Any, groups: Sequence[Group]) -> Tensor:
    """Feed every row its latest token, and return the logits, rows x vocabulary."""
    for group in groups:
        group.follow_rows()
    tokens = torch.tensor([row.tokens[-1:] for group in groups for row in group.rows])
    positions = [
        (group.prefix.position + group.length).repeat_interleave(len(group.rows), -2)
        for group in groups
    ]
    batch = _Groups(groups, getattr(model, "ettc_attend_to_replies", _attend_to_replies))
    with replaced(model.config.get_text_config(), "_attn_implementation", _ATTENTION):
        logits: Tensor = model(
            input_ids=tokens.to(model.device),
            position_ids=torch.cat(positions, -2).to(model.device),
            cache=_cross_attention_marks(model, groups[0]),
            use_cache=False,
            ettc_groups=batch,
            return_dict=True,
        ).logits
    if batch.attended != groups[0].prefix.layers.keys():  # they saw no cache: the logits are wrong
        raise EttcError(f"this {type(model).__name__}'s attention layers have been replaced")
    return logits[:, -1]


class _Groups:
    """Carries the groups down to `_attend`. Accelerate's hooks would walk a bare list."""

    def __init__(self, groups: Sequence[Group], attend_to_replies: Callable[..., Tensor]) -> None:
        self.groups, self.attend_to_replies = groups, attend_to_replies
        self.sizes = [len(group.rows) for group in groups]
        self.attended: set[int] = set()


def _cross_attention_marks(model: Any, group: Group) -> Any:
    """Return a throwaway cache: a model runs a cross-attention layer only if it has one cached."""
    crossing = {index: layer for index, layer in group.prefix.layers.items() if layer.cross}
    if not crossing:
        return None
    cache = DynamicCache(config=model.config)
    for index, layer in crossing.items():
        cache.update(layer.keys[:, :, :1], layer.values[:, :, :1], index)
    return cache


def _attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    scaling: float,
    ettc_groups: _Groups,
    **_: Any,
) -> tuple[Tensor, None]:
    """Attend to the shared prompt and to each row's own tokens apart, then weigh the two."""
    layer, (rows, heads, _one, size) = module.layer_idx, query.shape
    ettc_groups.attended.add(layer)
    queries = query.reshape(rows, key.shape[1], -1, size)  # heads that share keys, as if tokens
    outputs, sums = _attend_to_prompts(queries, scaling, layer, ettc_groups)
    if not ettc_groups.groups[0].prefix.layers[layer].cross:
        outputs = ettc_groups.attend_to_replies(
            queries, key, value, scaling, layer, ettc_groups.groups, outputs, sums
        )
    return outputs.reshape(rows, 1, heads, size), None


def _attend_to_prompts(
    queries: Tensor, scale: float, layer: int, batch: _Groups
) -> tuple[Tensor, Tensor]:
    """Let all rows of a group ask their prompt in one product, as if they were one sequence."""
    rows, heads, sharing, size = queries.shape
    kernel = best_kernel(queries.device, queries.dtype, size)
    merged = queries.transpose(0, 1).reshape(1, heads, rows * sharing, size)
    parts = []
    splits = merged.split_with_sizes([count * sharing for count in batch.sizes], 2)
    for group, asked in zip(batch.groups, splits, strict=True):
        if prompt := group.prompt(layer):
            parts.append(kernel(asked, *prompt, scale))
        else:
            nothing = torch.zeros_like(asked)
            parts.append((nothing, nothing[..., 0].float() - math.inf))
    outputs, sums = (
        torch.unflatten(torch.cat(part, 2)[0], 1, (rows, sharing)).transpose(0, 1)
        for part in zip(*parts, strict=True)
    )
    return outputs, sums


def _attend_to_replies(
    queries: Tensor,
    key: Tensor,
    value: Tensor,
    scale: float,
    layer: int,
    groups: Sequence[Group],
    outputs: Tensor,
    sums: Tensor,
) -> Tensor:
    """Store each row's latest key and value, and extend the prompts' `outputs` over its tokens."""
    kernel = best_kernel(queries.device, queries.dtype, queries.shape[-1])
    sizes, parts = [len(group.rows) for group in groups], []
    splits = queries.split_with_sizes(sizes), torch.stack([key, value]).split_with_sizes(sizes, 1)
    for group, asked, latest in zip(groups, *splits, strict=True):
        own, (start, end) = group.own(layer, key)
        seen = own.narrow(1, 0, len(asked)).narrow(3, start, end - start)
        seen.narrow(3, -1, 1).copy_(latest)
        keys, values = seen.unbind()
        parts.append(kernel(asked, keys, values, scale))
    own, own_sums = map(torch.cat, zip(*parts, strict=True))
    share = (sums - own_sums).sigmoid()[..., None]
    return own.float().lerp_(outputs.float(), share).to(queries.dtype)


AttentionInterface.register(_ATTENTION, _attend)
