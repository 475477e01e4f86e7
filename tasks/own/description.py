"""The keys of a user's task file, checked."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ettc_lmms.errors import EttcError

YAML_PATH = "yaml_path"
"""The key under which a task's config is told its own file."""

_SINGLE = ("id", "question", "answer", "hint")
_SEVERAL = ("options", "image", "categories")
_NOTATIONS = ("letter", "text", "index0", "index1")
_OURS = {
    "data": str, "hub": str, "config": str, "split": str, "columns": dict, "gold_as": str,
    "encoding": str, "image_folder": str, "images_optional": bool,
}  # fmt: skip
_THE_TASKS = {
    "task": str, "task_alias": str, "direct": bool, "repeats": int, "generation_kwargs": dict,
    "metadata": object,
}  # fmt: skip
_KINDS = {str: "text", bool: "true or false", int: "a whole number", dict: "indented keys"}


@dataclass(frozen=True, kw_only=True)
class Description:
    """Where a benchmark's rows are and how they are written. docs/own-benchmark.md has the keys.

    Attributes:
        folder: The task file's folder, which `data` is relative to.
        columns: The headings that the user gave, by what their columns hold.
    """

    task: str
    folder: Path
    direct: bool = False
    data: str = ""
    hub: str = ""
    config: str | None = None
    split: str = "test"
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    gold_as: str | None = None
    encoding: str | None = None
    image_folder: str = ""
    images_optional: bool = False


def take(config: dict[str, Any]) -> Description:
    """Check a task's config, and take from it the keys that describe its rows."""
    path = config.pop(YAML_PATH, None)
    try:
        return _take(config, Path(path).parent if path else Path())
    except _BadKey as error:
        key, cause = error.args
        where = f"{path}{_line_of(key, Path(path))}" if path else f"task {config.get('task')}"
        raise EttcError(f"{where}: {cause}") from None


class _BadKey(Exception):
    """Its arguments are the key and the cause."""


def suggestion(word: str, known: Collection[str]) -> str:
    """Return a question that names the likely meaning of a misspelt word, or nothing."""
    return "".join(f" Did you mean {near!r}?" for near in get_close_matches(word, known, 1))


def _take(config: dict[str, Any], folder: Path) -> Description:
    kinds = _OURS | _THE_TASKS
    for key, value in config.items():
        if key in _SINGLE + _SEVERAL:
            raise _BadKey(key, f"{key!r} names a column, so indent it under 'columns:'")
        _require_known(key, kinds)
        if not isinstance(value, kinds[key]):
            raise _BadKey(key, f"{key!r} must be {_KINDS[kinds[key]]}, not {value!r}")
    ours = {key: config.pop(key) for key in _OURS if key in config}
    if not re.fullmatch(r"\w[\w.+-]*", config["task"]):
        raise _BadKey("task", "a task's name may hold only letters, digits and _ . + -")
    if bool(ours.get("data")) == bool(ours.get("hub")):
        raise _BadKey("hub", "give either 'data' (a file) or 'hub' (a Hugging Face data set's id)")
    for key in ("config", "split"):
        if key in ours and "data" in ours:
            raise _BadKey(key, f"{key!r} goes with 'hub'; all rows of a 'data' file are asked")
    if ours.get("gold_as", "text") not in _NOTATIONS:
        raise _BadKey("gold_as", f"'gold_as' must be one of {', '.join(_NOTATIONS)}")
    ours["columns"] = {key: _headings(key, value) for key, value in ours.get("columns", {}).items()}
    return Description(
        task=config["task"], folder=folder, direct=config.get("direct", False), **ours
    )


def _headings(key: str, value: object) -> tuple[str, ...]:
    _require_known(key, _SINGLE + _SEVERAL)
    names = value if isinstance(value, list) else [value]
    if not all(type(name) in (str, int) for name in names):
        raise _BadKey(key, f"{key!r} must name columns, not {value!r}; put such names in quotes")
    if (key in _SINGLE and len(names) > 1) or (key in ("question", "answer") and not names):
        raise _BadKey(key, f"{key!r} takes one column")
    if len(set(names)) < len(names):
        raise _BadKey(key, f"{key!r} names a column twice")
    return tuple(map(str, names))


def _require_known(key: str, known: Collection[str]) -> None:
    if key not in known:
        listed = f"{suggestion(str(key), known)} The keys here are: {', '.join(known)}"
        raise _BadKey(key, f"there is no key {key!r}.{listed}")


def _line_of(key: str, path: Path) -> str:
    text = path.read_text("utf-8-sig", "replace")
    found = re.search(rf"^[ \t]*{re.escape(str(key))} *:", text, re.MULTILINE)
    return f", line {len(text[: found.end()].splitlines())}" if found else ""
