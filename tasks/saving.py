"""What a finished task says of itself, in the results file and in its run file."""

from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from loguru import logger

from ettc_lmms.errors import EttcError
from ettc_lmms.leaderboards import BOARDS, submission
from ettc_lmms.questions.prompt import template
from ettc_lmms.runs import read
from ettc_lmms.runs.record import Record
from ettc_lmms.runs.writing import SUFFIX, write_image, write_run

from .answered import Answered
from .task import EttcTask


def header(task: EttcTask) -> dict[str, Any]:
    """Describe the questions, the prompt and the members."""
    members = {}
    for member, about in task.answered[0].about.items():
        reused = sum(each.reused[member] for each in task.answered)
        samples = sum(len(each.record.replies[member].texts) for each in task.answered)
        members[member] = {**about, "reused": reused, "drawn": samples - reused}
    official = task.benchmark.official_prompt
    return {
        "task": task.task_name,
        "benchmark": task.benchmark_name,
        "title": task.benchmark.title,
        "subset": task.benchmark.subset,
        "source": task.questions.source,
        "questions": len(task.answered),
        "available": len(task.questions),
        "paper": None if official else task.benchmark.count,
        "style": "official" if official else "direct" if task.direct else "cot",
        "prompt": official or template(task.direct, task.authors),
        "system": task.system,
        "samples": task.config.repeats,
        "ties": task.ties,
        **({"budget": _spending(task)} if task.answered[0].record.budget else {}),
        "members": members,
        "versions": {name: version(name) for name in ("ettc-lmms", "lmms-eval", "transformers")},
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
    }


def _spending(task: EttcTask) -> dict[str, Any]:
    """Count the samples that a budget used, stored or new, and their tokens where all are known."""
    records = [each.record for each in task.answered]
    tokens = [n for record in records for each in record.replies.values() for n in each.tokens]
    return {
        **{key: value for key, value in records[0].budget.items() if key != "answer"},
        "full": sum(record.budget["full"] for record in records),
        "samples": len(tokens),
        "tokens": None if None in tokens else sum(filter(None, tokens)),
    }


def save(task: EttcTask, folder: Path, stamp: str) -> Path:
    """Write the task's run file and pictures."""

    def with_images(answered: Answered) -> Record:
        pictures = task.questions[answered.index].images
        return replace(answered.record, images=[write_image(folder, data) for data in pictures])

    stem = f"{stamp}_{task.task_name}"
    return write_run(folder, stem, header(task), map(with_images, task.answered))


def submit(task: EttcTask, run_file: Path, folder: Path) -> None:
    """Write ETTC's submission, if the task has a leaderboard and the run is whole."""
    if task.benchmark_name not in BOARDS:
        return
    try:
        files = submission.files(read(run_file)[0])
    except EttcError as error:
        logger.warning(f"No submission: {error}")
    else:
        stem = f"{run_file.name.removesuffix(SUFFIX)}_ettc"
        logger.info(f"Saved the submission {submission.write(files, folder / 'submissions', stem)}")
