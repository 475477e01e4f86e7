"""Keys among a wrapper's arguments and environment, and keeping them out of text."""

import re
from collections.abc import Mapping
from typing import Any

_NAME = re.compile(
    r"(?i)(.*_)?(\w*api_?key|key|secret|password|credentials?|authorization|headers)"
    r"|((.*_)?(hf|hub|api|auth|access|session|bearer|github)_)?token|(?-i:[A-Z_]+_TOKEN)"
)
_IN_TEXT = re.compile(
    r"(?i)://[^/@:\s]*:([^/@\s]+)@"
    r"""|(?:key|token|secret|password)["']?(?:=|["']\s*:\s*["'])([^&,\s"']+)"""
)
_SHORTEST = 6
"""Shorter values are placeholders such as EMPTY, and hiding them would garble messages."""


def is_secret(name: str) -> bool:
    """Whether an argument or environment variable of this name holds a key."""
    return bool(_NAME.fullmatch(name))


def find_secrets(*sources: Mapping[str, Any]) -> list[str]:
    """Return the keys in `sources`, also those inside URLs and JSON, longest first."""
    found = set()
    for source in sources:
        for name, value in source.items():
            if is_secret(name):
                found.add(str(value))
            found.update(filter(None, (x for hit in _IN_TEXT.findall(str(value)) for x in hit)))
    return sorted((key for key in found if len(key) >= _SHORTEST), key=len, reverse=True)


def redact(text: str, secrets: list[str]) -> str:
    """Return `text` without the keys."""
    for secret in secrets:
        text = text.replace(secret, "[REDACTED]")
    return text
