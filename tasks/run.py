"""One evaluation from start to end: early checks, the harness's own work, then saving."""

import atexit
import sys
import traceback
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from lmms_eval import utils
from lmms_eval.tasks import TaskManager

from ettc_lmms.errors import EttcError

from . import checks, flags
from .conclusion import conclude
from .dispatch import Dispatcher
from .registration import in_folder, is_ours
from .table import leaves
from .task import EttcTask

_call: ContextVar[flags.Call] = ContextVar("arguments of simple_evaluate")
_tables: list[str] = []
"""Of the earlier entries of a `--config` list, which the harness prints only at the very end."""


def simple_evaluate(original: Callable[..., Any], **call: Any) -> Any:
    """Check what can be checked before a model loads, and make a failed command exit with 1."""
    given, manager = call.get("tasks") or [], call.get("task_manager")
    if call.get("cli_args") and any(isinstance(t, dict) and is_ours(t, manager) for t in given):
        call["tasks"] = given = in_folder(call["cli_args"].tasks, given, manager)
    ours = [name for name in given if is_ours(name, manager)]
    involved = bool(ours) or call["model"] == "ettc"
    token = _call.set(call)
    try:
        if involved:
            for flag in ("model_args", "gen_kwargs"):
                flags.pairs(call, flag)
        if involved and (folder := getattr(call.get("evaluation_tracker"), "output_path", None)):
            checks.require_writable(Path(folder))
        if ours and isinstance(call["model"], str) and call["model"] != "ettc":
            call["task_manager"] = call.get("task_manager") or TaskManager(model_name=call["model"])
            checks.rehearse(ours, call)
        results = original(**call)
    except Exception as error:
        expected = isinstance(error, EttcError)
        if not call.get("cli_args") or not (expected or involved):
            raise
        hide = flags.secrets(call).hide
        if not expected or call.get("verbosity") == "DEBUG":
            print(hide(traceback.format_exc()), end="", file=sys.stderr)
        print(*_tables, sep="\n", end="")
        raise SystemExit(f"ettc: {hide(str(error))}") from None
    finally:
        _call.reset(token)
    if results and involved:
        _hide_keys(results["config"], call)
    if results and getattr(call.get("cli_args"), "config", None):
        rows = {task: dict(row) for task, row in results["results"].items()}
        _tables.append(utils.make_table({**results, "results": rows}))
    return results


def evaluate(original: Callable[..., Any], lm: Any, task_dict: Any, **options: Any) -> Any:
    """Run the harness's evaluation, and add to its results what only our tasks know."""
    call = _call.get({})
    every_task = list(leaves(task_dict))
    tasks = [task for task in every_task if isinstance(task, EttcTask)]
    ensemble = getattr(lm, "fills_sheets", False)
    if ensemble:
        options["response_cache"] = None  # the store does its job
        others = [task for task in every_task if task not in tasks]
        lm.adopt(others, flags.pairs(call, "gen_kwargs"), flags.asks_for_one_sample(call))
    elif tasks:
        options["response_cache"] = Dispatcher(lm, call, options.get("response_cache"))
    if (tasks or ensemble) and flags.asks_for_one_sample(call):
        for task in every_task if ensemble else tasks:
            task.set_config("repeats", 1)
    # The harness would take the fraction of the first task's size, and use that count for all.
    if tasks == every_task and 0 < (options.get("limit") or 0) < 1:
        fraction = options.pop("limit")
        for task in tasks:
            task.fraction = fraction

    results = original(lm=lm, task_dict=task_dict, **options)

    if results is not None and (tasks or ensemble):
        conclude(tasks, lm.adopted() if ensemble else {}, results, call)
    if results is not None and ensemble:
        # The command line has yet to write its files; until then the run is not finished.
        if call.get("cli_args"):
            atexit.register(lm.finish)
        else:
            lm.finish()
    return results


def _hide_keys(config: dict[str, Any], call: flags.Call) -> None:
    """The harness hides `api_key=` in its results, but no key in an address or in JSON."""
    for held in (config, config.get("resolved_cli_args", {})):
        if isinstance(held.get("model_args"), str):
            held["model_args"] = flags.secrets(call).hide(held["model_args"])
