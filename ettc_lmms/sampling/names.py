"""Members' names, as they stand in tables."""

import re
from collections.abc import Mapping
from typing import Any

_CHECKPOINT_ARGUMENTS = ("peft", "pretrained", "model_version", "model", "model_name", "model_id")


def member_name(model_args: Mapping[str, Any], default: str) -> str:
    """Name a member after its checkpoint, in characters that the harness's table allows."""
    source = next((str(model_args[k]) for k in _CHECKPOINT_ARGUMENTS if model_args.get(k)), default)
    last = source.rstrip("/").rpartition("/")[2]
    return re.sub(r"[^\w.:@-]|_(?=stderr)", "-", last)
