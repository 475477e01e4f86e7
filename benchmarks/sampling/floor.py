"""The time that a workload's multiplications alone would take, at this device's best rate."""

import math
import time
from collections.abc import Sequence
from functools import partial

import torch
import transformers
from workloads import Setup, Workload, load_processor

from ettc_lmms.model_wrappers.native.chat import Chat
from ettc_lmms.sampling.jobs import Job, Prompt
from ettc_lmms.sampling.settings import Settings


def best_rate(setup: Setup) -> float:
    """Return the operations a second of the fastest of several large matrix products."""
    inputs, weight = torch.randn(2, 2048, 2048, dtype=getattr(torch, setup.dtype)).to(setup.device)
    products = [partial(torch.nn.functional.linear, inputs, weight)]
    if setup.device == "cpu" and torch.backends.mkldnn.is_available():
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, len(inputs))
        linear = torch.ops.mkldnn._linear_pointwise
        products.append(partial(linear, inputs, packed, None, "none", [], ""))
    best = math.inf
    for product in products * 8:
        start = time.perf_counter()
        product()[0, 0].item()
        best = min(best, time.perf_counter() - start)
    return 2 * 2048**3 / best


def operations(setup: Setup, workload: Workload, prompts: Sequence[Prompt], tokens: int) -> float:
    """Count each picture and prompt once, and each of the replies' `tokens` once."""
    config = transformers.AutoConfig.from_pretrained(setup.model)
    with torch.device("meta"):
        model = transformers.AutoModelForImageTextToText.from_config(config)
    tower, decoder = (
        2 * _weights(part) for part in (model.get_encoder("image"), model.get_decoder())
    )
    head = 2 * model.get_output_embeddings().weight.numel()
    text, vision = config.get_text_config(), config.vision_config
    attending = 4 * text.num_hidden_layers * text.hidden_size  # a pair of tokens
    chat, total = Chat(setup.model.name, load_processor(setup, workload), config, None), 0.0
    for prompt in prompts:
        inputs = chat.request(Job("a question", prompt, Settings(), 0, ())).inputs
        length = inputs["input_ids"].shape[1]
        total += length * (decoder + attending * length / 2)
        total += tokens / len(prompts) * (decoder + head + attending * length)
        if (pixels := inputs.get("pixel_values")) is None:
            continue
        if pixels.ndim == 2:  # a row a patch, attending within small windows
            total += len(pixels) * tower
        else:
            patches = pixels.shape[-2:].numel() / vision.patch_size**2
            within = 4 * vision.num_hidden_layers * vision.hidden_size * patches
            total += pixels.shape[:-3].numel() * patches * (tower + within)
    return total


def _weights(module: torch.nn.Module) -> int:
    return sum(each.weight.numel() for each in module.modules() if type(each) is torch.nn.Linear)
