"""A whole run as a folder of files for its leaderboard."""

import itertools
import tempfile
from importlib import import_module
from pathlib import Path

from ettc_lmms.errors import EttcError
from ettc_lmms.leaderboards import BOARDS, Board, scienceqa
from ettc_lmms.leaderboards.entries import Files, as_json_lines, entries
from ettc_lmms.leaderboards.statement import statement
from ettc_lmms.runs import Experiment
from ettc_lmms.runs.writing import SUFFIX
from ettc_lmms.scoring.rules import RULES

_USE_LABELS = ("supervised", "oracle", "best_member")


def check_rule(rule: str) -> None:
    """Refuse a rule that cannot be submitted."""
    if rule not in RULES:
        cause = "uses labels, so it cannot be submitted" if rule in _USE_LABELS else "is unknown"
        raise EttcError(f"the rule {rule!r} {cause}; choose from {', '.join(RULES)}")


def files(experiment: Experiment, rule: str = "ettc", problems: Path | None = None) -> Files:
    """Return a submission's files.

    Args:
        experiment: A run of a whole split.
        rule: A key of `RULES`.
        problems: ScienceQA's `problems.json`, for its question ids.

    Raises:
        EttcError: If the rule uses labels, or the run is not of a leaderboard's whole split.
    """
    check_rule(rule)
    writer = import_module(f"ettc_lmms.leaderboards.{_board(experiment).module}")
    found = entries(experiment, rule)
    responses = (
        {"id": e.record.id, "answer": e.answer or None, "member": e.member, "response": e.response}
        for e in found
    )
    return {
        **writer.answers(found),
        **(scienceqa.with_ids(found, problems) if problems and writer is scienceqa else {}),
        **(writer.scores(found) if experiment.votes.labelled else {}),
        "responses.jsonl": as_json_lines(responses),
        "statement.txt": statement(experiment, rule, found, writer.NOTE),
    }


def write(contents: Files, parent: Path, stem: str) -> Path:
    """Write files into a new folder, whole or not at all, and never over another."""
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial", dir=parent) as scratch:
        folder = Path(scratch, "files")
        folder.mkdir()
        for name, content in contents.items():
            data = content if isinstance(content, bytes) else content.encode(errors="replace")
            (folder / name).write_bytes(data)
        copies = itertools.count(2)
        target = parent / stem
        while True:
            try:
                target.mkdir()
            except FileExistsError:
                target = parent / f"{stem}-{next(copies)}"
            else:
                return folder.replace(target)


def _board(experiment: Experiment) -> Board:
    """Return the run's leaderboard, or say what keeps the run from it."""
    task, votes, name = experiment.task, experiment.votes, experiment.benchmark
    whole = name if name in BOARDS else f"{name}_full"
    if whole not in BOARDS:
        tasks = ", ".join(f"ettc_{each}" for each in BOARDS)
        raise EttcError(f"{task} has no leaderboard; these tasks do: {tasks}")
    board = BOARDS[whole]
    missing = board.size - len(votes.ids)
    split = f"{board.title}'s {board.size:,} questions"
    if whole != name:
        cause = f"lacks {missing:,} of {split}" if missing else "does not use the official prompt"
        raise EttcError(f"{task} is the paper's task, and {cause}; run ettc_{whole} instead")
    if missing > 0:
        cause = "it is a limited run" if experiment.limited else "its data is not the whole split"
        raise EttcError(f"{task} lacks {missing:,} of {split}, as {cause}")
    if missing < 0:
        raise EttcError(f"{task} has {-missing:,} more than {split}, so its data is not that split")
    if "budget" in experiment.header:
        raise EttcError(f"a budget stopped the sampling of {task}; run it again without budget=")
    if failed := int((votes.drawn == 0).any(1).sum()):
        raise EttcError(f"{task} lacks a member's samples for {failed:,} of {split}")
    if others := [file for file in experiment.files if not file.name.endswith(SUFFIX)]:
        raise EttcError(f"{others[0]} is no run file (*{SUFFIX}), and only those can be submitted")
    return board
