"""Which of the harness's task files are ours, and what is wrong with one that it cannot load."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml
from lmms_eval.utils import load_yaml_config

from ettc_lmms.errors import EttcError

from .description import YAML_PATH

CLASS_LINE = "class: !function ettc_lmms.tasks.task.EttcTask"


def files_under(include_path: Any) -> Iterator[Path]:
    """Yield our task files in the folder, or folders, of `--include_path`."""
    for folder in [include_path] if isinstance(include_path, str) else include_path or ():
        for path in sorted(Path(folder).rglob("*.yaml")):
            if path.parent.name != ".ipynb_checkpoints" and is_our_file(path):
                yield path


def is_our_file(path: Path) -> bool:
    """Whether a file describes a task of our class, or plainly tries to."""
    try:
        config = load_yaml_config(str(path), mode="simple")
        if "class" not in config:
            return bool(config.keys() & {"data", "hub", "columns"})
        return is_our_class(load_yaml_config(str(path))["class"]) or _names_us(path)
    except Exception:  # Loading a task file runs its code.
        return _names_us(path)


def is_our_class(value: object) -> bool:
    """Whether this is our task class, or one made from it."""
    from ..task import EttcTask  # It imports the harness's tasks, which import this module.

    return isinstance(value, type) and issubclass(value, EttcTask)


def task_name(path: Path) -> str:
    """Return the name that a task file gives, whatever else is wrong with it."""
    return str(load_yaml_config(str(path), mode="simple").get("task", ""))


def config_of(path: Path) -> dict[str, Any]:
    """Load one of our task files. The config of a user's benchmark is told its file."""
    try:
        config: dict[str, Any] = load_yaml_config(str(path))
    except (yaml.YAMLError, OSError) as error:
        raise EttcError(f"{path} cannot be read as YAML in UTF-8: {error}") from None
    except ImportError as error:
        raise EttcError(f"{path}: {error} The line should be: {CLASS_LINE}") from None
    if not isinstance(config, Mapping) or not is_our_class(config.get("class")):
        raise EttcError(f"{path} needs the line: {CLASS_LINE}")
    if not isinstance(config.get("task"), str):
        raise EttcError(f"{path} needs a line that names the task, such as: task: birds")
    return config if "benchmark" in config else {**config, YAML_PATH: str(path)}


def uses_our_class(manager: Any, member: Any) -> bool:
    """Whether a task, or any task of a group, is ours. It is a name, a config or a list of them."""
    if isinstance(member, list):
        return any(uses_our_class(manager, each) for each in member)
    if isinstance(member, Mapping):
        return is_our_class(member.get("class")) or uses_our_class(manager, member.get("task"))
    entry = manager.task_index.get(member) if isinstance(member, str) else None
    if entry is None:
        return False
    if entry["type"] == "tag":
        return uses_our_class(manager, entry["task"])
    if entry["type"] == "group":
        return uses_our_class(manager, load_yaml_config(entry["yaml_path"], mode="simple")["task"])
    return is_our_file(Path(entry["yaml_path"]))


def _names_us(path: Path) -> bool:
    return path.is_file() and b"EttcTask" in path.read_bytes().replace(b"\0", b"")
