"""Calling transformers' `generate`, with nothing of the checkpoint's sampling settings."""

from collections.abc import Generator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from torch import Tensor
from transformers import GenerationConfig


@contextmanager
def replaced(owner: Any, name: str, value: Any) -> Generator[None, None, None]:
    """Set an attribute for the length of a `with` block."""
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


def stock_generate(
    model: Any, inputs: Mapping[str, Any], options: Mapping[str, Any], **hooks: Any
) -> Any:
    """Call `model.generate` with `options` as its whole generation config."""
    starts = ("bos_token_id", "decoder_start_token_id")
    config = GenerationConfig(
        use_cache=True,
        **{name: getattr(model.generation_config, name) for name in starts},
        **options,
    )
    placed = {
        name: value.to(model.device) if isinstance(value, Tensor) else value
        for name, value in inputs.items()
    }
    with ExitStack() as stack:
        # Whatever a passed config leaves unset is filled in from the model's own.
        stack.enter_context(replaced(model, "generation_config", config))
        if hasattr(model.base_model, "rope_deltas"):  # Qwen keeps the last prompt's offset here
            stack.enter_context(replaced(model.base_model, "rope_deltas", None))
        return model.generate(**placed, generation_config=config, **hooks)
