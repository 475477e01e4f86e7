"""Our tasks, and users' own, in the harness's index."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from loguru import logger

from ettc_lmms.errors import EttcError
from ettc_lmms.sampling.secrets import Secrets

from .own import finding

CONFIGS = Path(__file__).parent / "configs"


def extend(module: Any) -> None:
    """Extend `lmms_eval.tasks`."""
    manager = module.TaskManager
    initialize_tasks, match_tasks = manager.initialize_tasks, manager.match_tasks
    get_config = manager._get_config

    def with_ours(self: Any, include_path: Any = None, include_defaults: bool = True) -> Any:
        try:
            index = initialize_tasks(self, include_path, include_defaults)
        except Exception:
            with _exiting():
                for path in finding.files_under(include_path):
                    finding.config_of(path)
            raise
        # Ours go under, so that --include_path can override them.
        return {**self._get_task_and_group(str(CONFIGS)), **index} if include_defaults else index

    def checking_names(self: Any, task_list: list[str]) -> Any:
        """Only the command line calls this, and it would exit with 0 on an unknown task.

        It looks for each item of `task_list` in the result, so a file is replaced by its name.
        """
        with _exiting():
            for position, name in enumerate(task_list):
                if Path(name).is_file() and finding.is_our_file(Path(name)):
                    task_list[position] = _register(self, name)
                elif not Path(name).is_file():
                    _require_one_meaning(self, name, known=bool(match_tasks(self, [name])))
        return match_tasks(self, task_list)

    def with_its_path(self: Any, name: str) -> Any:
        entry = self.task_index.get(name, {})
        if "task" in entry.get("type", "") and finding.is_our_file(Path(entry["yaml_path"])):
            return finding.config_of(Path(entry["yaml_path"]))
        return get_config(self, name)

    manager.initialize_tasks, manager.match_tasks = with_ours, checking_names
    manager._get_config = with_its_path
    logger.configure(patcher=_hide_hub_token)


def is_ours(task: object, manager: Any = None) -> bool:
    """Whether a task or group is in this package's name space, or uses its task class."""
    if isinstance(task, str) and task.partition("_")[0] == "ettc":
        return True
    return manager is not None and finding.uses_our_class(manager, task)


def in_folder(folder: str, configs: list[Any], manager: Any) -> list[Any]:
    """Name our tasks among the configs of `--tasks FOLDER`, which do not know their files.

    The harness also takes a task's name for a folder, if there is one so called.
    """
    with _exiting():
        if folder in manager.task_index:
            _require_one_meaning(manager, folder, known=True)
            return [folder]
        files = filter(finding.is_our_file, sorted(Path(folder).glob("*.yaml")))
        names = [_register(manager, str(path)) for path in files]
    return names + [config for config in configs if config.get("task") not in names]


def _register(manager: Any, path: str) -> str:
    name: str = finding.config_of(Path(path))["task"]
    manager.task_index[name] = {"type": "python_task", "yaml_path": path}
    manager.all_tasks[:] = sorted(manager.task_index)
    return name


def _require_one_meaning(manager: Any, name: str, known: bool) -> None:
    """The harness would silently take one of two tasks with the same name."""
    own = [(finding.task_name(path), path) for path in finding.files_under(manager.include_path)]
    if not known and name.endswith((".yaml", ".yml")):
        raise EttcError(f"there is no file {name}")
    if not known and (own or is_ours(name)):
        names = [task for task, _ in own if task] + list(filter(is_ours, manager.all_tasks))
        nearest = get_close_matches(name, names, 1, 0)[0]
        raise EttcError(f"there is no task {name!r}. Did you mean {nearest!r}?")
    for task, path in own:
        if task == name and path != Path(taken := str(manager.task_index[name]["yaml_path"])):
            raise EttcError(f"{path} and {taken} both name the task {name!r}; rename yours")


@contextmanager
def _exiting() -> Iterator[None]:
    """The command line catches every other exception, and exits with 0."""
    try:
        yield
    except EttcError as error:
        raise SystemExit(f"ettc: {error}") from None


def _hide_hub_token(record: Any) -> None:
    """The harness logs HF_TOKEN, which gated members need, at the start of every run."""
    Secrets([os.environ.get("HF_TOKEN", "")]).hide_in_log(record)
