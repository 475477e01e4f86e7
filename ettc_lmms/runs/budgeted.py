"""A budgeted run's answers hold only for that run, whole and as it was made."""

from collections.abc import Sequence

from ettc_lmms.errors import EttcError
from ettc_lmms.runs.run import Run
from ettc_lmms.scoring.votes import Ties


def without_mixing(
    runs: Sequence[Run], members: Sequence[str], ties: Ties | None, reextract: bool
) -> tuple[list[Run], list[str]]:
    """Return a task's full runs, or else one budgeted run, and notes on those passed over."""
    full = [run for run in runs if not _budgeted(run)]
    stopped = [run for run in runs if _budgeted(run)]
    if _cover(full, stopped):
        return full, _passed_over(stopped, "a full run has the same members and questions")
    best = max(stopped, key=_rank)
    others = [run for run in runs if run is not best]
    for asked, what in (
        (not _cover([best], others), "be joined with runs of other members or questions"),
        (members and not best.hashes.keys() <= set(members), "be scored on some of its members"),
        (ties and ties != best.source.header.get("ties", ties), "change its tie rule"),
        (reextract, "have its votes extracted again"),
    ):
        if asked:
            raise EttcError(
                f"{best.source.path} is a budgeted run, which cannot {what}: its samples stopped "
                "on the votes that it saw. A run without budget= draws only the samples it lacks"
            )
    return [best], _passed_over(others, f"only the budgeted run {best.source.path.name} is scored")


def _budgeted(run: Run) -> bool:
    return any(record.budget for record in run.records.values())


def _rank(run: Run) -> tuple[int, int, str]:
    return len(run.records), len(run.hashes), str(run.source.header.get("date", ""))


def _cover(runs: Sequence[Run], others: Sequence[Run]) -> bool:
    """Whether `runs` have every member of `others` on all its questions."""
    return all(
        not set(asked).difference(*(run.hashes.get(member, ()) for run in runs))
        for other in others
        for member, asked in other.hashes.items()
    )


def _passed_over(runs: Sequence[Run], why: str) -> list[str]:
    return [f"Passed over {run.source.path.name}: {why}." for run in runs]
