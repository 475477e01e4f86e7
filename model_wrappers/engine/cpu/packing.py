"""Linear layers whose weights are laid out once as their kernel wants, not anew at every call."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn

from ..memory import trim_heap

_USUAL_ROWS = 256
_SAME_INPUT = ("q_proj", "k_proj", "v_proj"), ("gate_proj", "up_proj")


def pack_all(model: Any, layers: Sequence[Any]) -> None:
    """Pack the layers. Those that read the same input become one, as narrow products are slow."""
    left = set(layers)
    for module, names in product(model.modules(), _SAME_INPUT):
        alike = [getattr(module, name, None) for name in names]
        if left.issuperset(alike) and "Cross" not in type(module).__name__:
            left.difference_update(alike)
            _pack(alike)
    for layer in filter(left.__contains__, layers):
        _pack([layer])


def prefers_mkl(dtype: torch.dtype) -> bool:
    """MKL is made for Intel's CPUs, and there it beats oneDNN in float32."""
    on_intel = "Intel" in torch.cpu.get_capabilities().get("cpu_name", "")
    return on_intel and dtype == torch.float32 and bool(torch.backends.mkl.is_available())  # type: ignore[no-untyped-call]


class Joined:
    """Layers with one input. The first that is called computes the outputs of all."""

    def __init__(self, whole: Callable[[Tensor], Any], widths: list[int]) -> None:
        self.whole, self._widths = whole, widths
        self._inputs: Tensor | None = None
        self._unread: dict[int, Tensor] = {}

    def part(self, place: int, inputs: Tensor) -> Tensor:
        """Return one layer's outputs."""
        if inputs is not self._inputs or place not in self._unread:
            self._unread = dict(enumerate(self.whole(inputs).split_with_sizes(self._widths, -1)))
        outputs = self._unread.pop(place)
        self._inputs = inputs if self._unread else None
        return outputs


@dataclass
class OneDnn:
    """A product by oneDNN, which can apply an activation on the way."""

    packed: Tensor
    bias: Tensor | None

    def __call__(self, inputs: Tensor, then: str = "none", variant: str = "") -> Any:
        """Return the layer's outputs."""
        return torch.ops.mkldnn._linear_pointwise.default(
            inputs, self.packed, self.bias, then, [], variant
        )


@dataclass
class _Mkl:
    packed: Tensor
    shape: Tensor
    bias: Tensor | None

    def __call__(self, inputs: Tensor) -> Any:
        rows = inputs.numel() // inputs.shape[-1]  # torch uses `packed` only if told that it fits
        return torch.ops.mkl._mkl_linear.default(inputs, self.packed, self.shape, self.bias, rows)


@torch.no_grad()
def _pack(layers: Sequence[Any]) -> None:
    whole = _product(layers)
    joined = Joined(whole, [len(layer.weight) for layer in layers])
    for place, layer in enumerate(layers):
        layer.weight = nn.Parameter(_stand_in(layer.weight), False)
        layer.forward = partial(joined.part, place) if len(layers) > 1 else whole
        layer.joined = joined
    trim_heap()  # the loader's threads allocated the old weight, where no new one goes


def _product(layers: Sequence[Any]) -> Callable[[Tensor], Any]:
    weight = torch.cat([layer.weight for layer in layers]) if layers[1:] else layers[0].weight
    biases = [
        weight.new_zeros(len(layer.weight)) if layer.bias is None else layer.bias
        for layer in layers
    ]
    bias = torch.cat(biases) if any(layer.bias is not None for layer in layers) else None
    if prefers_mkl(weight.dtype):
        packed = torch.ops.mkl._mkl_reorder_linear_weight(weight, _USUAL_ROWS)
        return _Mkl(packed, _stand_in(weight), bias)
    return OneDnn(torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS), bias)


def _stand_in(weight: Tensor) -> Tensor:
    """Return a weight's shape without its memory. It is NaN, so that no use could go unseen."""
    return weight.new_full((), math.nan).expand_as(weight)
