"""The harness's `--config` files, read as the harness reads them."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest.mock import patch

import yaml
from lmms_eval.utils import simple_parse_args_string

from ettc_lmms.errors import EttcError

MAX_BYTES = 1_000_000
_KINDS: dict[str, tuple[Any, str]] = {
    "model": (str, "a wrapper's name"),
    "system_instruction": (str, "text; put it in quotes"),
    "force_simple": (int, "true or false, without quotes"),
    "batch_size": (int | str, "a whole number or auto"),
    "device": (str, "a name such as cpu or cuda:0"),
}


@dataclass(frozen=True)
class Config:
    """What one entry says about its model. Its tasks, limits and paths are the run's to set."""

    model: str
    model_args: Mapping[str, Any] = field(repr=False)
    env: Mapping[str, str] = field(repr=False)
    gen_kwargs: Mapping[str, Any]
    system_instruction: str
    force_simple: bool
    batch_size: int | str | None
    device: str | None


def read_configs(path: Path) -> list[Config]:
    """Return a file's entries. One model listed for several tasks is one entry.

    No message quotes the file, since it may hold a key.
    """
    if path.stat().st_size > MAX_BYTES:
        raise EttcError(f"it is over {MAX_BYTES:,} bytes, so it is no harness config")
    try:
        loaded = yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise EttcError(f"it cannot be read: {error.strerror}") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"line {mark.line + 1}, column {mark.column + 1}" if mark else "it is not UTF-8"
        raise EttcError(f"it is not valid YAML: {cause}") from None
    if not loaded:
        raise EttcError("it is empty")
    configs = [_config(entry) for entry in (loaded if isinstance(loaded, list) else [loaded])]
    return [config for i, config in enumerate(configs) if config not in configs[:i]]


def _config(entry: Any) -> Config:
    if not isinstance(entry, dict) or not entry.get("model"):
        raise EttcError("each entry of a harness config needs a `model:`")
    if unknown := entry.keys() - _harness_flags() - {"env"}:
        raise EttcError(f"lmms-eval has no setting {', '.join(sorted(map(str, unknown)))}")
    for key, (kind, wanted) in _KINDS.items():
        if not isinstance(entry.get(key), kind | None):
            raise EttcError(f"`{key}` must be {wanted}")
    env = _pairs(entry, "env")
    return Config(
        model=entry["model"],
        model_args=_pairs(entry, "model_args"),
        env={name: os.path.expandvars(str(value)) for name, value in env.items()},
        gen_kwargs=_pairs(entry, "gen_kwargs"),
        system_instruction=entry.get("system_instruction") or "",
        force_simple=bool(entry.get("force_simple")),
        batch_size=entry.get("batch_size"),
        device=entry.get("device"),
    )


def _pairs(entry: Mapping[str, Any], key: str) -> dict[str, Any]:
    value = entry.get(key) or {}
    try:
        pairs = value if isinstance(value, dict) else simple_parse_args_string(value)
    except (AttributeError, ValueError):
        raise EttcError(f"`{key}` must be a mapping or `name=value,name=value`") from None
    return {str(name).strip(): value for name, value in pairs.items()}


def _harness_flags() -> set[str]:
    from lmms_eval.__main__ import parse_eval_args

    with patch.object(sys, "argv", ["lmms-eval"]):  # it parses as well as builds
        return set(vars(parse_eval_args()[1]))
