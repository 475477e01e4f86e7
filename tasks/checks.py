"""Faults that the harness would find only after a model has loaded, or has drawn its samples."""

import tempfile
from pathlib import Path

from lmms_eval.evaluator import _enable_reentrant_filelocks

from ettc_lmms.errors import EttcError

from . import flags
from .table import leaves
from .task import EttcTask


def require_writable(folder: Path) -> None:
    """Refuse an output folder at which the harness would only warn, after sampling."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise EttcError(f"cannot write to --output_path {folder}: {error.strerror}") from error


def rehearse(names: list[str], call: flags.Call) -> None:
    """Build the requests once beforehand, since the harness loads a stock model first."""
    _enable_reentrant_filelocks()
    limit = max(call.get("limit") or 0, 0)
    for task in leaves(call["task_manager"].load_task_or_group(names)):
        if isinstance(task, EttcTask):
            task.set_config("generation_kwargs", flags.pairs(call, "gen_kwargs"))
            if flags.asks_for_one_sample(call):
                task.set_config("repeats", 1)
            task.fraction = limit if limit < 1 else None
            task.build_all_requests(limit=int(limit), offset=call.get("offset", 0))
