"""The `model_args` of the harness's vLLM wrappers, and our settings, in vLLM's terms."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from ettc_lmms.errors import EttcError
from ettc_lmms.sampling.settings import Settings

HARNESS_MODELS = frozenset({"vllm", "vllm_generate"})

_DEFAULTS = {"gpu_memory_utilization": 0.8, "trust_remote_code": True, "disable_log_stats": True}
_WRAPPER_ONLY = {
    "batch_size", "device", "fps", "is_qwen3_vl", "max_batch_size", "max_frame_num",
    "max_new_tokens", "max_pixels", "min_image_pixels", "nframes",
}  # fmt: skip
"""Video, batching, and a token limit that the task's replaces."""

_NEUTRAL = (
    # Parallelism
    "*_parallel*", "distributed_*", "master_*", "nnodes", "node_rank", "device_ids", "ray_*",
    "numa_*", "disable_custom_all_reduce", "mm_encoder_tp_mode",
    # Memory
    "gpu_memory_utilization", "kv_cache_memory_bytes", "num_gpu_blocks_override", "block_size",
    "*offload*", "max_model_len", "limit_mm_per_prompt", "mm_processor_cache_*",
    "skip_mm_profiling", "enable_sleep_mode",
    # Scheduling and compilation
    "max_num_*", "*_prefix_caching", "*_chunked_*", "*schedul*", "stream_interval",
    "enforce_eager", "compilation_config", "*cudagraph*", "optimization_level", "performance_mode",
    # Files and logs; the weights' fingerprint stands for the first two
    "model", "revision", "served_model_name", "download_dir", "safetensors_*", "allowed_*media*",
    "*log_*", "logging_*", "use_tqdm_on_load",
)  # fmt: skip
"""Engine arguments that do not change what is sampled. Any other is taken to."""

_EXTRAS = (
    "bad_words", "chat_template_kwargs", "frequency_penalty", "ignore_eos", "logit_bias", "min_p",
    "min_tokens", "presence_penalty", "skip_special_tokens", "stop_token_ids",
)  # fmt: skip
_HOTTEST = 2


@dataclass(frozen=True)
class Arguments:
    """A vLLM member's arguments.

    Attributes:
        engine: Keyword arguments for `vllm.LLM`.
        chat_template: The text of a template to use in place of the model's.
        replicas: The config's `data_parallel_size`. Each process of a launcher runs one.
    """

    engine: dict[str, Any]
    chat_template: str | None
    image_first: bool
    replicas: int
    hf_token: str | None = field(repr=False)

    @classmethod
    def parse(cls, model_args: Mapping[str, Any]) -> "Arguments":
        """Take out what the harness's wrappers keep for themselves. The rest goes to vLLM."""
        given = {name: value for name, value in model_args.items() if name not in _WRAPPER_ONLY}
        if not given.get("model"):
            raise EttcError("a vLLM member needs model=HUB_ID_OR_FOLDER in its model_args")
        if "seed" in given:
            raise EttcError("seed in model_args has no effect, as each sample has one; use --seed")
        for name in ("tensor_parallel_size", "pipeline_parallel_size", "data_parallel_size"):
            if not isinstance(size := given.get(name, 1), int) or size < 1:
                raise EttcError(f"{name} must be a whole number, 1 or more, not {size!r}")
        if given.get("distributed_executor_backend") == "external_launcher":
            del given["distributed_executor_backend"]  # the engine starts its own workers
        template, token = given.pop("chat_template", None), given.pop("hf_token", None)
        image_first, replicas = given.pop("image_first", False), given.pop("data_parallel_size", 1)
        engine = _DEFAULTS | {name: _value(name, value) for name, value in given.items()}
        engine["model"] = str(Path(str(engine["model"])).expanduser())
        return cls(
            engine,
            None if template is None else _template(str(template)),
            bool(image_first),
            replicas,
            token if isinstance(token, str) else None,
        )

    def shaping(self) -> dict[str, Any]:
        """Return the arguments that can change a sample."""
        values = {"dtype": "auto", **self.engine}
        if self.chat_template is not None:
            values["chat_template"] = self.chat_template
        if self.image_first:
            values["image_first"] = True
        return {
            name: values[name]
            for name in sorted(values)
            if not any(fnmatch(name, pattern) for pattern in _NEUTRAL)
        }


def sampling_params(settings: Settings) -> dict[str, Any]:
    """Return every value for `vllm.SamplingParams`, and `chat_template_kwargs` if given."""
    if unknown := sorted(settings.extra.keys() - _EXTRAS):
        raise EttcError(
            f"a vLLM member cannot apply {', '.join(unknown)} in gen_kwargs; beside the usual "
            f"settings it takes {', '.join(_EXTRAS)}"
        )
    if settings.temperature > _HOTTEST:
        raise EttcError(f"vLLM takes a temperature up to {_HOTTEST}, not {settings.temperature}")
    return {
        "temperature": settings.temperature,
        "top_k": settings.top_k,
        "top_p": settings.top_p,
        "max_tokens": settings.max_new_tokens,
        "repetition_penalty": settings.repetition_penalty,
        "stop": list(settings.until),
        "min_p": 0.0,
        "presence_penalty": 0.0,
        "frequency_penalty": 0.0,
        **{name: _value(name, v) for name, v in settings.extra.items() if v is not None},
    }


def _value(name: str, value: Any) -> Any:
    """Read JSON, which the harness leaves as text, and undo its guess that a name is a number."""
    if name.endswith("revision"):
        return value if value is None else str(value)
    if isinstance(value, str) and (text := value.strip().strip("'")).startswith(("{", "[")):
        try:
            return json.loads(text)
        except ValueError as error:
            raise EttcError(f"{name} is not valid JSON: {error}") from None
    return value


def _template(value: str) -> str:
    names_a_file = os.sep in value or value.endswith((".jinja", ".jinja2", ".j2"))
    if "{" in value or not names_a_file:
        return value
    try:
        return Path(value).expanduser().read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise EttcError(f"cannot read the chat_template file {value}: {error}") from None
