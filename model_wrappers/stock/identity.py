"""What a wrapper's samples depend on, found without building it."""

import abc
import hashlib
import inspect
import json
import os
import re
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ettc_lmms.errors import blaming
from ettc_lmms.sampling.secrets import Secrets

from ..weights import fingerprint, hub_commit

_PLACEMENT = re.compile(
    r"device(_map)?|(max_)?batch_size|num_(concurrent|cpus|gpus|processes)|threads|worker_\w+"
    r"|(tensor|data)_parallel_size|[td]p(_size)?|gpu_memory_utilization|mem_fraction_static"
    r"|low_cpu_mem_usage|timeout|max_retries|retry_backoff_s|cache_dir|tmp_folder|work_dir"
    r"|\w+_VISIBLE_DEVICES|\w+_NUM_THREADS|NCCL_\w+|PYTORCH_\w*ALLOC_CONF|HF_(HOME|HUB_\w+)"
)
_CHECKPOINT = re.compile(r"pretrained(_\w+)?|model_path|model_base|base_model")
_ADAPTER = re.compile(r"(peft|lora|adapter)(_path|_dir)?")
_HUB_TOKENS = ("token", "hf_token", "use_auth_token")
_MAYBE_FILE = re.compile(r"\w*(prompt|template|config)(_file|_path)?")


def describe(
    wrapper: type, arguments: Mapping[str, Any], env: Mapping[str, str], secrets: Secrets
) -> dict[str, Any]:
    """Return a member's identity. Its `weights` are empty where they cannot be seen."""
    defaults = _defaults(wrapper)
    values = {**defaults, **arguments}
    revision = values["revision"] if "revision" in defaults else None
    tokens = [token for name in _HUB_TOKENS if isinstance(token := values.get(name), str)]
    hub = {"HF_TOKEN": tokens[0]} if tokens else {}
    weights = {}
    for name, value in values.items():
        if not value or not isinstance(value, str):
            continue
        if _ADAPTER.fullmatch(name):
            weights[name] = _adapter(value, hub)
        elif _CHECKPOINT.fullmatch(name) or (name == "model" and _loads(wrapper, value)):
            main = name in ("pretrained", "model") and revision
            weights[name] = _checkpoint(value, str(revision) if main else None, hub)
    chosen = {
        name: _hash([Path(value)]) if _is_file(name, value) else value
        for name, value in arguments.items()
        if name not in weights and (name not in defaults or value != defaults[name])
    }
    encoding = {name: value for name, value in os.environ.items() if name.startswith("LMMS_IMAGE_")}
    return {
        "backend": "stock",
        "wrapper": f"{wrapper.__module__}.{wrapper.__qualname__}",
        "source": _hash(_sources(wrapper)),
        "lmms_eval": version("lmms-eval"),
        "weights": weights,
        "arguments": secrets.public(_shaping(chosen)),
        "env": secrets.public(_shaping({**encoding, **env})),
    }


def _defaults(wrapper: type) -> dict[str, Any]:
    """Return the constructor's defaults, with those of the bases that it may pass `**kwargs` to."""
    defaults: dict[str, Any] = {}
    for base in wrapper.__mro__:
        if "__init__" in vars(base):
            parameters = inspect.signature(vars(base)["__init__"]).parameters.values()
            own = {p.name: None if p.default is p.empty else p.default for p in parameters}
            defaults = own | defaults
            if all(p.kind is not p.VAR_KEYWORD for p in parameters):
                break
    return defaults


def _sources(wrapper: type) -> list[Path]:
    """Return the files that define a wrapper: researchers edit them between runs."""
    files = (getattr(inspect.getmodule(base), "__file__", None) for base in wrapper.__mro__)
    return [Path(file) for file in files if file and file != abc.__file__]


def _loads(wrapper: type, model: str) -> bool:
    """Whether `model=` is a checkpoint. To most wrappers it is a name that an API knows."""
    return "sglang" in wrapper.__module__ or (Path(model).expanduser() / "config.json").is_file()


def _checkpoint(name: str, revision: str | None, hub: Mapping[str, str]) -> str:
    """Fingerprint a model, or a folder with an adapter that names its base model."""
    folder = Path(name).expanduser()
    adapter = folder / "adapter_config.json"
    if adapter.is_file() and not (folder / "config.json").is_file():
        base = json.loads(adapter.read_bytes())["base_model_name_or_path"]
        return f"{fingerprint(base, env=hub)}+{_adapter(name, hub)}"
    return fingerprint(name, revision, env=hub, any_format=True)


def _adapter(name: str, hub: Mapping[str, str]) -> str:
    path = Path(name).expanduser()
    if path.exists():
        return _hash([path] if path.is_file() else sorted(filter(Path.is_file, path.iterdir())))
    with blaming(f"adapter {name}"):
        return hub_commit(name, ["adapter_config.json"], env=hub)


def _is_file(name: str, value: Any) -> bool:
    try:
        return bool(_MAYBE_FILE.fullmatch(name)) and Path(str(value)).is_file()
    except OSError:  # A prompt given as text can be too long for a file name.
        return False


def _hash(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def _shaping(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if not _PLACEMENT.fullmatch(name)}
