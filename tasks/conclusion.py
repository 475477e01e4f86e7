"""The end of a run, on rank 0: its results, run files, count of samples and submissions."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lmms_eval import utils
from loguru import logger

from ettc_lmms.budgets.budget import title
from ettc_lmms.errors import EttcError

from . import saving
from .answered import QUESTION
from .flags import Call
from .task import EttcTask


def conclude(
    tasks: list[EttcTask], others: dict[str, Any], results: dict[str, Any], call: Call
) -> None:
    """Add to `results` what only our tasks know, and save them. `others` describes the rest."""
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
    _account(results["ettc"])
    for task, run_file in saved.items():
        saving.submit(task, run_file, Path(call["evaluation_tracker"].output_path))


def _account(headers: Mapping[str, Any]) -> None:
    """Log where the samples came from, and fail if any are missing."""
    members = [(about, each) for about in headers.values() for each in about["members"].values()]
    wanted = sum(about["questions"] * about["samples"] for about, _ in members)
    for name, about in headers.items():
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
