"""Read runs, sample logs, vote files and plain tables."""

import warnings
from collections.abc import Collection, Iterable, Sequence
from os import PathLike
from pathlib import Path

from ettc_lmms.errors import EttcError
from ettc_lmms.runs.budgeted import without_mixing
from ettc_lmms.runs.experiment import Experiment
from ettc_lmms.runs.finding import find
from ettc_lmms.runs.formats import open_source
from ettc_lmms.runs.joining import check_questions, join
from ettc_lmms.runs.members import identify
from ettc_lmms.runs.run import Run, scan
from ettc_lmms.runs.source import Hints, Lacking, Source
from ettc_lmms.scoring.votes import Ties, Votes

StrPath = str | PathLike[str]


def read(
    paths: StrPath | Iterable[StrPath],
    *,
    tasks: Collection[str] = (),
    members: Sequence[str] = (),
    ties: Ties | None = None,
    reextract: bool = False,
    hints: Hints | None = None,
) -> list[Experiment]:
    """Read files and folders, and return one experiment a task.

    Args:
        paths: Run folders, run files, sample logs, vote files, or plain CSV or JSONL files.
        tasks: Keep only these tasks.
        members: Keep only these members, in this order.
        ties: The tie rule, in place of the run's own.
        reextract: Extract votes from the responses again, in place of those made at run time.
        hints: Settle what a plain file leaves ambiguous.

    Raises:
        EttcError: If a file is bad, naming the file, the line and the cause.
    """
    given = [paths] if isinstance(paths, str | PathLike) else paths
    sources, passed_over = _open([Path(path).expanduser() for path in given], hints or Hints())
    unread = {s.header.get("task") for s in sources if tasks} - {None, *tasks}
    scans = (scan(s, reextract) for s in sources if s.header.get("task") not in unread)
    grouped = _by_task([run for runs in scans for run in runs])
    _require("task", tasks, [*grouped, *sorted(map(str, unread))])
    kept = {
        task: without_mixing(runs, members, ties, reextract)
        for task, runs in grouped.items()
        if task in tasks or not tasks
    }
    casts = {task: identify(runs) for task, (runs, _) in kept.items()}
    _require("member", members, [member.name for cast, _ in casts.values() for member in cast])
    experiments = []
    for task, (cast, notes) in casts.items():
        check_questions(grouped[task])
        notes += kept[task][1]
        chosen = [m for name in dict.fromkeys(members) for m in cast if m.name == name]
        if chosen or not members:
            experiments.append(join(task, chosen or cast, notes + passed_over, ties, reextract))
    return experiments


def read_votes(path: StrPath, *more: StrPath, task: str | None = None) -> Votes:
    """Read one task's votes. Several runs are joined by question into one ensemble.

    What `ettc score` would note about the join is issued as warnings.

    Args:
        path: A run's folder or file, a sample log, a vote file, or a plain CSV or JSONL file.
        *more: Further runs.
        task: Which task to read, if there are several.

    Raises:
        EttcError: If a file is bad, or if there are several tasks and none is named.
    """
    experiment, *others = read([path, *more], tasks=[task] if task else ())
    if others:
        names = ", ".join(each.task for each in (experiment, *others))
        raise EttcError(
            f"there are several tasks ({names}); name one with task=, or read them all with "
            "ettc_lmms.runs.read"
        )
    for note in experiment.notes:
        warnings.warn(note, stacklevel=2)
    return experiment.votes


def _open(paths: Sequence[Path], hints: Hints) -> tuple[list[Source], list[str]]:
    """Return the sources, and notes on the other tasks' logs in a folder that cannot be scored."""
    sources, lacks = [], []
    for file in find(paths, hints):
        try:
            sources.append(open_source(file, hints))
        except Lacking as error:
            if file in paths:
                raise
            lacks.append(str(error))
    if not sources:
        raise EttcError("; ".join(lacks))
    return sources, [f"Passed over {lack}." for lack in lacks]


def _by_task(runs: Sequence[Run]) -> dict[str, list[Run]]:
    """Group runs. A file that names no task joins the one whose question ids it shares."""
    grouped: dict[str, list[Run]] = {}
    for run in sorted(runs, key=lambda run: not run.task):
        grouped.setdefault(run.task or _task_for(run, grouped), []).append(run)
    return grouped


def _task_for(run: Run, grouped: dict[str, list[Run]]) -> str:
    path = run.source.path
    sharing = [
        task
        for task, runs in grouped.items()
        if any(not run.records.keys().isdisjoint(other.records) for other in runs)
    ]
    if len(sharing) > 1:
        raise EttcError(
            f"{path} shares question ids with {' and '.join(sharing)}; give it a 'task' field"
        )
    stem = Path(path.name.removesuffix(".gz")).stem
    return sharing[0] if sharing else str(path) if stem in grouped else stem


def _require(kind: str, wanted: Iterable[str], found: Sequence[str]) -> None:
    for name in wanted:
        if name not in found:
            raise EttcError(f"there is no {kind} {name!r}, only {list(dict.fromkeys(found))}")
