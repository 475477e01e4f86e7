"""A prompt, read once by the model: all that its samples start from."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .request import Request
from .stock import stock_generate


class Layer(NamedTuple):
    """One attention layer's view of the prompt.

    Attributes:
        keys: 1 x heads x tokens x head size, as are `values`.
        window: How many of the latest tokens a query sees, its own included; None for all.
        cross: The layer attends to the image alone, and so keeps nothing of a reply.
    """

    keys: Tensor
    values: Tensor
    window: int | None
    cross: bool


@dataclass(frozen=True, eq=False)
class Prefix:
    """The one copy of a prompt's cache.

    Attributes:
        request: Without its inputs, which can be far larger than the cache.
        position: The prompt's last position ids. They have an axis more in Qwen's vision models.
        logits: 1 x vocabulary, for the first token of a reply.
    """

    request: Request
    tokens: Tensor
    position: Tensor
    logits: Tensor
    layers: dict[int, Layer]
    nbytes: int


@torch.inference_mode()
def prefill(model: Any, request: Request) -> Prefix:
    """Encode the images and read the prompt, with masks and positions made by `generate` itself."""
    inputs, outputs = stock_generate(
        model, request.inputs, {"max_new_tokens": 1}, custom_generate=_first_pass
    )
    crossing = getattr(model.config.get_text_config(), "cross_attention_layers", ())
    layers = {}
    for index, cached in enumerate(outputs.cache.layers):
        if not cached.is_initialized:  # cross-attention, with no image
            continue
        keys, values = cached.keys, cached.values
        if index in crossing:  # a reply sees the tiles that the prompt's last token sees
            tiles = inputs["cross_attention_mask"][0, -1].flatten().bool().to(keys.device)
            seen = tiles.repeat_interleave(keys.shape[2] // len(tiles))
            keys, values = keys[:, :, seen], values[:, :, seen]
        window = cached.sliding_window if cached.is_sliding else None
        layers[index] = Layer(keys.contiguous(), values.contiguous(), window, index in crossing)
    return Prefix(
        request=replace(request, inputs={}),
        tokens=request.inputs["input_ids"].to(outputs.logits.device),
        position=inputs["position_ids"][..., -1:].cpu(),
        logits=outputs.logits[:, -1].clone(),
        layers=layers,
        nbytes=sum(layer.keys.nbytes + layer.values.nbytes for layer in layers.values()),
    )


def _first_pass(
    model: Any,
    input_ids: Tensor,
    logits_processor: Any,
    stopping_criteria: Any,
    generation_config: Any,
    **kwargs: Any,
) -> tuple[dict[str, Any], Any]:
    """Stand in for `generate`'s loop, and run only the first pass of it."""
    inputs = model.prepare_inputs_for_generation(input_ids, is_first_iteration=True, **kwargs)
    return inputs, model(**inputs, return_dict=True)
