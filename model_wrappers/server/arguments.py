"""The `model_args` of the harness's `openai` and `async_openai` wrappers, and a few of ours."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ettc_lmms.errors import EttcError

HARNESS_MODELS = frozenset(
    f"{prefix}openai{suffix}"
    for prefix in ("", "async_")
    for suffix in ("", "_compatible", "_compatible_chat")
)

LEAST_TIMEOUT_S = 1800.0
"""A config's `timeout` was chosen for one sample, and ours covers a busy server's first 16."""

_ADDRESS = {"base_url", "api_key", "azure_openai", "httpx_trust_env"}
_VIDEO = {
    "fps", "is_qwen3_vl", "max_frames", "max_frames_num", "max_pixels", "min_pixels", "nframes",
    "pass_video_url", "video_fps",
}  # fmt: skip
_SCHEDULING = {
    "adaptive_concurrency", "adaptive_decrease_factor", "adaptive_failure_threshold",
    "adaptive_increase_step", "adaptive_max_concurrency", "adaptive_min_concurrency",
    "adaptive_target_latency_s", "batch_size", "continual_mode", "device", "max_batch_size",
    "prefix_aware_queue", "prefix_hash_chars", "response_persistent_folder", "work_dir",
}  # fmt: skip


@dataclass(frozen=True)
class Arguments:
    """All of a server member's arguments but its address and key; docs/servers.md has each."""

    model: str
    revision: str | None
    system_prompt: str
    enable_thinking: bool | None
    max_size_in_mb: float
    num_concurrent: int
    max_n: int
    timeout: float
    max_retries: int
    retry_backoff_s: float
    retry_for_s: float

    @classmethod
    def parse(cls, model_args: Mapping[str, Any]) -> "Arguments":
        """Check the arguments, and refuse by name any that could not be honoured."""
        given = {name: value for name, value in model_args.items() if value not in (None, "")}
        model = given.pop("model", given.pop("model_version", None))
        if model is None:
            raise EttcError("a server member needs model=NAME in its model_args")
        if isinstance(given.get("revision"), float):
            raise EttcError("the harness reads revision=1.10 and 1.1 as one number; write v1.10")
        thinking = given.pop("enable_thinking_kwarg", None)
        arguments = cls(
            model=str(model),
            revision=str(given.pop("revision")) if "revision" in given else None,
            system_prompt=_text_or_file(str(given.pop("system_prompt", ""))),
            enable_thinking=None if thinking is None else is_true(thinking),
            max_size_in_mb=_take(given, "max_size_in_mb", math.inf, 0.01),
            num_concurrent=int(_take(given, "num_concurrent", _take(given, "num_cpus", 32, 1), 1)),
            max_n=int(_take(given, "max_n", 128, 1)),
            timeout=max(_take(given, "timeout", 0, 0), LEAST_TIMEOUT_S),
            max_retries=int(_take(given, "max_retries", 5, 0)),
            retry_backoff_s=max(_take(given, "retry_backoff_s", 1, 0), 0.01),
            retry_for_s=_take(given, "retry_for_s", 300, 0),
        )
        if unknown := sorted(given.keys() - _ADDRESS - _VIDEO - _SCHEDULING):
            raise EttcError(
                f"a server member cannot honour {', '.join(unknown)} in model_args "
                "(sampling settings belong in gen_kwargs; tools are not supported)"
            )
        return arguments


def is_true(value: Any) -> bool:
    """Read a switch as the harness does."""
    return str(value).strip().lower() in ("1", "true", "yes", "on")


def _take(given: dict[str, Any], name: str, default: float, least: float) -> float:
    if name not in given:
        return default
    value = given.pop(name)
    if not isinstance(value, int | float) or not least <= value < math.inf:
        raise EttcError(f"{name} must be a number, {least} or more, not {value!r}")
    return value


def _text_or_file(value: str) -> str:
    try:
        return Path(value).read_text(encoding="utf-8-sig").strip()
    except UnicodeDecodeError:
        raise EttcError(f"the system_prompt file {value} is not UTF-8 text") from None
    except PermissionError:
        raise EttcError(f"no permission to read the system_prompt file {value}") from None
    except OSError:
        return value
