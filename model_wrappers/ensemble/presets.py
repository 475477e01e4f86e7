"""Ready-made ensembles."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Checkpoint(NamedTuple):
    """A member named by its Hub id or folder.

    Attributes:
        gigabytes: Its 16-bit weights. Given only for a model that should run on vLLM where it can.
        arguments: For our transformers back end.
    """

    pretrained: str
    gigabytes: float | None = None
    arguments: Mapping[str, Any] = {}


_QWEN_7B = Checkpoint("Qwen/Qwen2.5-VL-7B-Instruct", 17)

PRESETS = {
    "cross_family": (
        _QWEN_7B,
        Checkpoint("meta-llama/Llama-3.2-11B-Vision-Instruct", 22),
        Checkpoint("google/gemma-3-12b-it", 25),
        # Pixtral-12B-2409 in transformers' format; Mistral's own copy loads only in vLLM.
        Checkpoint("mistral-community/pixtral-12b", 26),
    ),
    "qwen_family": (
        Checkpoint("Qwen/Qwen2.5-VL-3B-Instruct", 8),
        _QWEN_7B,
        Checkpoint("Qwen/Qwen2.5-VL-32B-Instruct", 67),
        Checkpoint("Qwen/Qwen2.5-VL-72B-Instruct", 147),
    ),
    "smol": tuple(
        Checkpoint(f"HuggingFaceTB/{name}", arguments={"max_image_side": 512})
        for name in (
            "SmolVLM-256M-Instruct",
            "SmolVLM-500M-Instruct",
            "SmolVLM2-256M-Video-Instruct",
        )
    ),
}
