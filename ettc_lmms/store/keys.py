"""What identifies a sample. Changing any of this orphans every stored sample."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from ettc_lmms.sampling.jobs import Prompt
from ettc_lmms.sampling.settings import Settings


def describe(identity: Mapping[str, Any], settings: Settings, seed: int) -> dict[str, Any]:
    """Return all that determines a sample, but for its prompt and number."""
    return {"identity": dict(identity), "settings": settings.gen_kwargs(), "seed": seed}


def shelf_key(description: Mapping[str, Any]) -> str:
    """Hash a description."""
    return _hash(description)[:24]


def prompt_key(prompt: Prompt) -> str:
    """Hash a prompt's texts and image bytes."""
    parts = [
        part if isinstance(part, str) else {"image": hashlib.sha256(part).hexdigest()}
        for part in prompt.parts
    ]
    return _hash([prompt.system, parts])[:32]


def first_seed(shelf: str, prompt: str) -> int:
    """Return sample 0's seed. It is hashed, so neighbouring `--seed` values share no samples."""
    return int(_hash([shelf, prompt]), 16) % (2**31 - 2**20)


def _hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
