"""Join runs of one task by question id."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ettc_lmms.errors import EttcError
from ettc_lmms.runs.experiment import Experiment, Share
from ettc_lmms.runs.members import Member
from ettc_lmms.runs.parts import conflict, merged, worded_differently
from ettc_lmms.runs.record import Record
from ettc_lmms.runs.run import Run
from ettc_lmms.scoring.votes import Ties, Votes


def check_questions(runs: Sequence[Run]) -> None:
    """Refuse runs in which one id stands for different questions."""
    first: dict[str, Run] = {}
    for run in runs:
        for id, record in run.records.items():
            other = first.setdefault(id, run)
            if other is not run and (cause := conflict(other.records[id], record)):
                raise EttcError(
                    f"{other.place(id)} and {run.place(id)}: question {id!r} has {cause}; "
                    "score different benchmarks one at a time, or give each a 'task' field"
                )


def join(
    task: str, members: Sequence[Member], notes: Sequence[str], ties: Ties | None, reextract: bool
) -> Experiment:
    """Make one ensemble of these members, on the questions that all of them were asked."""
    appearances = [each for member in members for each in member.appearances]
    ranked = sorted(appearances, key=lambda each: each.rank, reverse=True)
    runs = list(dict.fromkeys(each.run for each in ranked))
    common = set.intersection(*(member.asked for member in members))
    ids = list(dict.fromkeys(id for run in runs for id in run.records if id in common))
    if not ids:
        raise EttcError(f"{task}: the members share no question ({_coverage(members)})")
    shares = _shares(runs, members, ids)
    parts = [
        [share.of(run.records[id]) for run, share in shares.items() if id in share.taken]
        for id in ids
    ]
    records = [merged(each) for each in parts if each]
    votes = Votes.collect(record.ballot() for record in records)
    votes = votes.of_members([votes.members.index(member.name) for member in members])
    groupings = dict.fromkeys(key for record in records for key in record.categories)
    run_ties = {run.source.header["ties"] for run in shares if "ties" in run.source.header}
    reworded = common.intersection(id for run in shares for id in run.reworded)
    reworded.update(each[0].id for each in parts if each[1:] and worded_differently(each))
    of_files = dict.fromkeys(note for run in shares for note in run.source.notes)
    notes = [*of_files, *notes, *_differences(members, votes, reworded)]
    if len(run_ties) > 1 and not ties:
        notes.append("The runs used different tie rules; the default, hash, is used here.")
    ties = ties or ("first" if run_ties == {"first"} else "hash")
    return Experiment(
        task=task,
        votes=replace(votes, ties=ties),
        categories={k: tuple(str(r.categories.get(k, "")) for r in records) for k in groupings},
        header={
            **{key: value for run in runs[::-1] for key, value in run.source.header.items()},
            "questions": len(records),
            **_budget(records[0], runs[0]),
            "members": {member.name: member.appearances[0].facts for member in members},
        },
        notes=tuple(notes),
        shares=tuple(shares.values()),
        reextract=reextract,
    )


def _budget(record: Record, run: Run) -> dict[str, Any]:
    """Name a budget even where the file has no header, as a sample log alone has none."""
    named = {key: record.budget[key] for key in ("name", "risk") if key in record.budget}
    return {"budget": run.source.header.get("budget") or named} if named else {}


def _shares(runs: Sequence[Run], members: Sequence[Member], ids: Sequence[str]) -> dict[Run, Share]:
    """Take each member's samples for a question from the fullest run that has any."""
    taken: dict[Run, dict[str, dict[str, str]]] = {run: {} for run in runs}
    for member in members:
        left = ids
        for each in member.appearances:
            for id in filter(each.hashes.__contains__, left):
                taken[each.run].setdefault(id, {})[each.name] = member.name
            left = [id for id in left if id not in each.hashes]
        if len(left) == len(ids):
            raise EttcError(f"{member.name!r} answered none of the questions that all runs share")
    return {run: Share(run.source, run.task, names) for run, names in taken.items() if names}


def _differences(members: Sequence[Member], votes: Votes, reworded: set[str]) -> Iterator[str]:
    """Say where the members were not treated alike."""
    if len({frozenset(member.asked) for member in members}) > 1:
        yield (
            f"The runs cover different questions ({_coverage(members)}). Only the "
            f"{len(votes.ids):,} that every member was asked are scored; --members leaves one out."
        )
    if reworded:
        yield (
            f"The prompts differ on {len(reworded):,} of {len(votes.ids):,} questions, such as "
            f"{min(reworded)[:60]!r}."
        )
    if votes.drawn.min() != votes.drawn.max() and not votes.stops:
        spans = zip(votes.members, votes.drawn.min(0), votes.drawn.max(0), strict=True)
        listed = ", ".join(f"{m} {a}" if a == b else f"{m} {a} to {b}" for m, a, b in spans)
        yield (
            f"Samples a question differ in number ({listed}). Fewer samples tend to have lower "
            "entropy, which ETTC favours."
        )


def _coverage(members: Sequence[Member]) -> str:
    return ", ".join(f"{member.name!r} {len(member.asked):,}" for member in members)
