"""Our tasks in the harness's index."""

import os
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from loguru import logger

CONFIGS = Path(__file__).parent / "configs"


def extend(module: Any) -> None:
    """Extend `lmms_eval.tasks`."""
    manager = module.TaskManager
    initialize_tasks, match_tasks = manager.initialize_tasks, manager.match_tasks

    def with_ours(self: Any, include_path: Any = None, include_defaults: bool = True) -> Any:
        index = initialize_tasks(self, include_path, include_defaults)
        # Ours go under, so that --include_path can override them.
        return {**self._get_task_and_group(str(CONFIGS)), **index} if include_defaults else index

    def refusing_typos(self: Any, task_list: list[str]) -> Any:
        """Only the command line calls this, and it would exit with 0 on an unknown task."""
        for name in task_list:
            if is_ours(name) and not (match_tasks(self, [name]) or Path(name).is_file()):
                nearest = get_close_matches(name, filter(is_ours, self.all_tasks), 1, 0)[0]
                raise SystemExit(f"ettc: there is no task {name!r}. Did you mean {nearest!r}?")
        return match_tasks(self, task_list)

    manager.initialize_tasks, manager.match_tasks = with_ours, refusing_typos
    logger.configure(patcher=_hide_hub_token)


def is_ours(task_name: object) -> bool:
    """Whether a task's or group's name is in this package's name space."""
    return isinstance(task_name, str) and task_name.partition("_")[0] == "ettc"


def _hide_hub_token(record: Any) -> None:
    """The harness logs HF_TOKEN, which gated members need, at the start of every run."""
    if token := os.environ.get("HF_TOKEN"):
        record["message"] = record["message"].replace(token, "[REDACTED]")
