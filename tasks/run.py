"""One evaluation from start to end: early checks, the harness's own work, then saving."""

import argparse
import atexit
import sys
import tempfile
import traceback
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from lmms_eval import utils
from lmms_eval.evaluator import _enable_reentrant_filelocks, _redact_eval_config_secrets
from lmms_eval.tasks import TaskManager
from loguru import logger

from ettc_lmms.budgets.budget import title
from ettc_lmms.errors import EttcError
from ettc_lmms.sampling.names import member_name

from . import saving
from .answered import QUESTION
from .dispatch import Dispatcher
from .registration import in_folder, is_ours
from .table import leaves
from .task import EttcTask

_call: ContextVar[Mapping[str, Any]] = ContextVar("arguments of simple_evaluate")
_tables: list[str] = []
"""Of the earlier entries of a `--config` list, which the harness prints only at the very end."""


def simple_evaluate(original: Callable[..., Any], **call: Any) -> Any:
    """Check what can be checked before a model loads, and make a failed command exit with 1."""
    given, manager = call.get("tasks") or [], call.get("task_manager")
    if call.get("cli_args") and any(isinstance(t, dict) and is_ours(t, manager) for t in given):
        call["tasks"] = given = in_folder(call["cli_args"].tasks, given, manager)
    ours = [name for name in given if is_ours(name, manager)]
    token = _call.set(call)
    try:
        if ours and (folder := getattr(call.get("evaluation_tracker"), "output_path", None)):
            _require_writable(Path(folder))
        if ours and isinstance(call["model"], str) and call["model"] != "ettc":
            call["task_manager"] = call.get("task_manager") or TaskManager(model_name=call["model"])
            _rehearse(ours, call)
        results = original(**call)
    except Exception as error:
        expected = isinstance(error, EttcError)
        if not call.get("cli_args") or not (expected or ours or call["model"] == "ettc"):
            raise
        if not expected or call.get("verbosity") == "DEBUG":
            traceback.print_exc()
        print(*_tables, sep="\n", end="")
        raise SystemExit(f"ettc: {error}") from None
    finally:
        _call.reset(token)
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
        lm.adopt(others, _overrides(call), _asks_for_one_sample(call))
    elif tasks:
        options["response_cache"] = _dispatcher(lm, call, options.get("response_cache"))
    if (tasks or ensemble) and _asks_for_one_sample(call):
        for task in every_task if ensemble else tasks:
            task.set_config("repeats", 1)
    # The harness would take the fraction of the first task's size, and use that count for all.
    if tasks == every_task and 0 < (options.get("limit") or 0) < 1:
        fraction = options.pop("limit")
        for task in tasks:
            task.fraction = fraction

    results = original(lm=lm, task_dict=task_dict, **options)

    if results is not None and (tasks or ensemble):
        _conclude(tasks, lm.adopted() if ensemble else {}, results, call)
    if results is not None and ensemble:
        # The command line has yet to write its files; until then the run is not finished.
        if call.get("cli_args"):
            atexit.register(lm.finish)
        else:
            lm.finish()
    return results


def _require_writable(folder: Path) -> None:
    """The harness finds this out after sampling, and only warns."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise EttcError(f"cannot write to --output_path {folder}: {error.strerror}") from error


def _rehearse(names: list[str], call: Mapping[str, Any]) -> None:
    """Build the requests once beforehand, since the harness loads a stock model first."""
    _enable_reentrant_filelocks()
    limit = max(call.get("limit") or 0, 0)
    for task in leaves(call["task_manager"].load_task_or_group(names)):
        if isinstance(task, EttcTask):
            task.set_config("generation_kwargs", _overrides(call))
            if _asks_for_one_sample(call):
                task.set_config("repeats", 1)
            task.fraction = limit if limit < 1 else None
            task.build_all_requests(limit=int(limit), offset=call.get("offset", 0))


def _overrides(call: Mapping[str, Any]) -> dict[str, Any]:
    return dict(utils.simple_parse_args_string(call.get("gen_kwargs") or ""))


def _asks_for_one_sample(call: Mapping[str, Any]) -> bool:
    """Whether `--repeats 1` was given, which the harness cannot tell from its default."""
    if call.get("repeats", 1) < 1:
        raise EttcError(f"--repeats must be 1 or more, not {call['repeats']}")
    if not call.get("cli_args"):
        return call.get("repeats") == 1
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-n", "--repeats", "--num_samples", type=int)
    return bool(parser.parse_known_args(sys.argv[1:])[0].repeats == 1)


def _dispatcher(lm: Any, call: Mapping[str, Any], cache: Any) -> Dispatcher:
    model = call["model"] if isinstance(call.get("model"), str) else type(lm).__name__
    model_args = utils.simple_parse_args_string(call.get("model_args") or "")
    # An address may hold a key.
    shown = {key: value for key, value in model_args.items() if "://" not in str(value)}
    identity = {"backend": model, "arguments": _redact_eval_config_secrets(shown)}
    about = {"identity": identity, "seed": call.get("torch_random_seed")}
    return Dispatcher(member_name(model_args, model), about, cache)


def _conclude(
    tasks: list[EttcTask], others: dict[str, Any], results: dict[str, Any], call: Mapping[str, Any]
) -> None:
    results["ettc"] = {task.task_name: saving.header(task) for task in tasks} | others
    tracker = call.get("evaluation_tracker")
    saved = {}
    for task in tasks:
        results["n-samples"][task.task_name]["effective"] = len(task.answered)
        for sample in results.get("samples", {}).get(task.task_name, ()):
            sample[QUESTION] = sample[QUESTION].logged()
        if tracker and tracker.output_path:
            folder = Path(tracker.output_path, tracker.general_config_tracker.model_name_sanitized)
            stamp = call.get("datetime_str") or utils.get_datetime_str()
            saved[task] = saving.save(task, folder, stamp)
            logger.info(f"Saved {saved[task]}")
    members = [
        (about, each) for about in results["ettc"].values() for each in about["members"].values()
    ]
    wanted = sum(about["questions"] * about["samples"] for about, _ in members)
    for name, about in results["ettc"].items():
        if spent := about.get("budget"):
            wanted -= spent["full"] - spent["samples"]
            tokens = "" if spent["tokens"] is None else f" ({spent['tokens']:,} tokens)"
            logger.info(
                f"ettc: {name} used {spent['samples']:,} of {spent['full']:,} samples{tokens} "
                f"under budget {title(spent)}. Its only accuracy is ettc, from the budget's answers"
            )
    reused, drawn = (sum(member[key] for _, member in members) for key in ("reused", "drawn"))
    logger.info(f"ettc: reused {reused:,} samples and drew {drawn:,}")
    if missing := wanted - reused - drawn:
        raise EttcError(
            f"{missing:,} of {wanted:,} requests kept failing, so there are no scores. With "
            "--output_path the other samples are in the run files. As a member of --model ettc, "
            "the model's samples would be stored and a rerun would ask only for those missing"
        )
    for task, run_file in saved.items():
        saving.submit(task, run_file, Path(call["evaluation_tracker"].output_path))
