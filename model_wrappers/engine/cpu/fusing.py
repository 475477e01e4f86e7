"""The compiled loops, put in the place of a float32 model's small operations."""

import sys
from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any

import torch
from torch import Tensor
from transformers.activations import GELUTanh, SiLUActivation

from ..group import Group
from ..stock import replaced
from . import loops


def fuse(model: Any) -> None:
    """Take over the norms, activations, rotary positions and attention of a packed model."""
    for module in model.modules():
        if "forward" in vars(module):
            continue
        if type(module).__name__.endswith("RMSNorm") and hasattr(module, "variance_epsilon"):
            module.forward = partial(_rms_norm, _array(module.weight), module.variance_epsilon)
        elif _is(module, "act_fn", SiLUActivation) and _is_joined(module, "gate_proj", "up_proj"):
            module.forward = partial(_gated, module.gate_proj.joined.whole, module.down_proj)
        elif _is(module, "activation_fn", GELUTanh) and hasattr(module, "fc1"):
            module.activation_fn.forward = _gelu
    decoder = model.get_decoder()
    decoder.forward = _rotating(decoder.forward, sys.modules[type(decoder).__module__])
    model.ettc_attend_to_replies = _attend_to_replies


def _is(module: Any, name: str, kind: type) -> bool:
    return type(getattr(module, name, None)) is kind


def _is_joined(module: Any, *names: str) -> bool:
    joined = {getattr(getattr(module, name, None), "joined", None) for name in names}
    return len(joined) == 1 and None not in joined


def _array(tensor: Tensor, *shape: int) -> loops.Floats:
    """Return a contiguous tensor's own memory, or else a copy."""
    return tensor.contiguous().detach().numpy().reshape(shape or tensor.shape)


def _rms_norm(weight: loops.Floats, epsilon: float, inputs: Tensor) -> Tensor:
    outputs, shape = inputs.new_empty(inputs.shape), (-1, len(weight))
    loops.rms_norm(_array(inputs, *shape), weight, epsilon, _array(outputs, *shape))
    return outputs


def _gated(gate_and_up: Callable[[Tensor], Tensor], down: Any, inputs: Tensor) -> Any:
    width = down.in_features
    gated = inputs.new_empty(*inputs.shape[:-1], width)
    loops.gate(_array(gate_and_up(inputs), -1, 2, width), _array(gated, -1, width))
    return down(gated)


def _gelu(inputs: Tensor) -> Tensor:
    inputs = inputs.contiguous()
    loops.gelu(_array(inputs, -1, inputs.shape[-1]))
    return inputs


def _rotating(forward: Any, code: Any) -> Any:
    """Attention layers find this function in their Python module, which other models share."""

    @wraps(forward)
    def with_our_loop(*given: Any, **named: Any) -> Any:
        with replaced(code, "apply_rotary_pos_emb", _rotate):
            return forward(*given, **named)

    return with_our_loop


def _rotate(query: Tensor, key: Tensor, cos: Tensor, sin: Tensor) -> tuple[Tensor, Tensor]:
    rows, _, tokens, size = query.shape
    angles = [_array(each.expand(rows, tokens, size), -1, 2, size // 2) for each in (cos, sin)]
    query, key = (each.transpose(1, 2).contiguous() for each in (query, key))
    for each in (query, key):
        loops.rotate(_array(each, rows * tokens, -1, 2, size // 2), *angles)
    return query.transpose(1, 2), key.transpose(1, 2)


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
    """Do the work of `step`'s function of this name, which looks for this one on the model."""
    rows, heads, _, size = queries.shape
    attend, at = loops.attention(size), slice(0)
    keys, values = (_array(each, rows, heads, size) for each in (key, value))
    asked, logs, mixed = map(_array, (queries, sums, outputs))
    for group in groups:
        at = slice(at.stop, at.stop + len(group.rows))
        own, seen = group.own(layer, key)
        attend(asked[at], keys[at], values[at], own.numpy(), seen, scale, logs[at], mixed[at])
    return torch.from_numpy(mixed)
