"""Whether vLLM is here and what it can run, found without importing it into this process."""

import json
import os
from collections.abc import Mapping
from contextlib import closing
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from huggingface_hub import hf_hub_download

from ettc_lmms.errors import EttcError

from .process import EngineProcess
from .protocol import Abilities


def installed() -> bool:
    """Whether vLLM can be imported. A mere folder of that name has no origin."""
    spec = find_spec("vllm")
    return spec is not None and spec.origin is not None


def abilities(env: Mapping[str, str]) -> Abilities:
    """Ask vLLM what it can do. That takes seconds, so once for each environment."""
    return _abilities(frozenset(env.items()))


@cache
def _abilities(env: frozenset[tuple[str, str]]) -> Abilities:
    with closing(EngineProcess("describe", dict(env))) as process:
        found: Abilities = process.receive()
    return found


def supports(pretrained: str) -> bool:
    """Whether vLLM is installed, runs on this machine, and implements this model."""
    if not installed():
        return False
    try:
        folder = Path(pretrained).expanduser()
        file = (
            folder / "config.json"
            if folder.is_dir()
            else hf_hub_download(pretrained, "config.json")
        )
        architectures = json.loads(Path(file).read_bytes()).get("architectures") or ()
        found = abilities(os.environ)
    except (EttcError, OSError, ValueError):
        return False  # the back end chosen instead names what is wrong with the model
    return found.has_device and not found.architectures.isdisjoint(architectures)
