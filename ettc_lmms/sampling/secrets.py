"""Keys among a model's arguments and environment, and keeping them out of text."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from typing import Any

_NAME = re.compile(
    r"(?i)(.*_)?(\w*api_?key|key|secret|password|credentials?|authorization|headers)"
    r"|((.*_)?(hf|hub|api|auth|access|session|bearer|github)_)?token|(?-i:[A-Z_]+_TOKEN)"
)
_IN_TEXT = re.compile(
    r"(?i)://[^/@:\s]*:([^/@\s]+)@"
    r"""|(?:key|token|secret|password)["']?(?:=|["']\s*:\s*["'])([^&,\s"']+)"""
)
_URL_PATH = re.compile(r"""(://[^/\s]+)(/[^\s?#"']*)""")
TOKEN_LENGTH = 16
"""A string this long is no everyday word; in a URL's path, it may be a token."""
_SHORTEST = 6
"""Shorter values are placeholders such as EMPTY, and may be part of any word."""


class Secrets:
    """Values that must not be shown, and the mark that takes their place."""

    def __init__(self, values: Iterable[str], mark: str = "[REDACTED]") -> None:
        self._values = sorted(set(filter(None, values)), key=len, reverse=True)
        self._mark = mark

    @classmethod
    def among(cls, *sources: Mapping[str, Any]) -> "Secrets":
        """Find the keys in arguments or variables: by their names, and inside URLs and JSON."""
        found = []
        for source in sources:
            for name, value in source.items():
                found += [str(value)] * _is_secret(name)
                found += [each for hit in _IN_TEXT.findall(str(value)) for each in hit]
        return cls(value for value in found if len(value) >= _SHORTEST)

    def hide(self, text: str) -> str:
        """Return `text` without the secrets. A short one goes only where it stands as a word."""
        for value in self._values:
            if len(value) >= _SHORTEST:
                text = text.replace(value, self._mark)
            else:
                text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", self._mark, text)
        return text

    def hide_in_log(self, record: Any) -> None:
        """Edit a record, as loguru's `patcher`."""
        record["message"] = self.hide(record["message"])

    def public(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return what may be written down of arguments or variables, as JSON values."""
        return {
            name: value if isinstance(value, int | float | None) else self.storable(str(value))
            for name, value in sorted(values.items())
            if not _is_secret(name)
        }

    def storable(self, text: str) -> str:
        """Return `text` without the secrets, and without what may be a token in a URL's path."""
        return _URL_PATH.sub(lambda url: url[1] + disguised(url[2]), self.hide(text))


def disguised(path: str) -> str:
    """Hash the parts of a URL's path that may be tokens, so that two paths still differ."""
    return "/".join(
        hashlib.sha256(part.encode()).hexdigest()[:8] if len(part) >= TOKEN_LENGTH else part
        for part in path.split("/")
    )


def _is_secret(name: str) -> bool:
    return bool(_NAME.fullmatch(name))
