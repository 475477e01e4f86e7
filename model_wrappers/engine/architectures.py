"""Which models and inputs the engine can drive, and which can share a prompt's cache."""

from collections.abc import Mapping
from typing import Any, Literal

from transformers import GenerationMixin

DECODERS = frozenset(
    {
        "gemma3_text",
        "llama",
        "mistral",
        "mllama_text_model",
        "qwen2",
        "qwen2_5_vl_text",
        "qwen2_vl_text",
        "qwen3",
        "qwen3_moe",
        "qwen3_vl_moe_text",
        "qwen3_vl_text",
    }
)
"""Language models whose logits the tests compare with `generate`'s. Add a test with each.

`cpu.fusing` takes it that they rotate whole heads by halves, and that an RMSNorm with a
`variance_epsilon` multiplies by its plain weight.
"""

VISION_MODELS = frozenset(
    {
        "gemma3",
        "idefics3",
        "internvl",
        "llava",
        "mistral3",
        "mllama",
        "qwen2_5_vl",
        "qwen2_vl",
        "qwen3_vl",
        "qwen3_vl_moe",
        "smolvlm",
    }
)
"""The same for models that put a vision tower before one of those."""


def supports(model: Any) -> bool:
    """Whether the model generates with transformers' own `generate`, which the engine replaces."""
    return getattr(type(model), "generate", None) is GenerationMixin.generate


def is_tested(model: Any) -> bool:
    """Whether the model is of a kind known to give the right logits from a shared cache."""
    if not type(model).__module__.startswith("transformers.models."):
        return False
    text = model.config.get_text_config()
    rope = str(getattr(text, "rope_parameters", ""))
    return (
        model.config.model_type in DECODERS | VISION_MODELS
        and text.model_type in DECODERS
        # These two set their frequencies by the longest row, so rows would affect each other.
        and "dynamic" not in rope
        and "longrope" not in rope
        and not getattr(text, "attn_logit_softcapping", None)
        and not getattr(text, "use_bidirectional_attention", False)
    )


def batch_kind(model: Any, inputs: Mapping[str, Any]) -> Literal["self", "cross"] | None:
    """Name the attention that a prompt needs, or None if it cannot share its cache.

    Prompts of different kinds run through different layers, so they cannot be in one batch.
    """
    padding = inputs.get("attention_mask")
    padded = padding is not None and not padding.all()
    if not is_tested(model) or inputs.get("input_ids") is None or padded:
        return None
    if model.config.model_type != "mllama" or inputs.get("pixel_values") is None:
        return "self"
    visible = inputs.get("cross_attention_mask")
    return "cross" if visible is not None and visible[0, -1].any() else None
