"""ScienceQA's scores, and its result file, which needs question ids that the Hub's copy lacks."""

import json
from collections.abc import Sequence
from pathlib import Path

from ettc_lmms.errors import EttcError
from ettc_lmms.leaderboards.entries import Entry, Files, as_json, tally
from ettc_lmms.runs.record import Record

NOTE = (
    "Questions are numbered by their position in the split, since the data on the Hub has no ids. "
    "`ettc submit --problems problems.json` adds `output.json` under the official ids, in which -1 "
    "marks a question where no sample chose an option."
)
_LOWER_GRADES = {f"grade{number}" for number in range(1, 7)}


def answers(entries: Sequence[Entry]) -> Files:
    """Return no file: see `with_ids`."""
    return {}


def with_ids(entries: Sequence[Entry], problems: Path) -> Files:
    """Return the official result file, taking the ids from ScienceQA's own `problems.json`."""
    try:
        tested = [
            (id, row["question"].strip(), row["answer"])
            for id, row in json.loads(problems.read_bytes()).items()
            if row["split"] == "test"
        ]
    except (ValueError, AttributeError, KeyError, TypeError) as error:
        raise EttcError(f"{problems} is not ScienceQA's problems.json ({error!r})") from None
    if len(tested) != len(entries):
        raise EttcError(f"{problems} has {len(tested):,} test questions, not {len(entries):,}")
    results = {}
    for (id, question, gold), entry in zip(tested, entries, strict=True):
        if (question, gold) != (entry.record.question, entry.record.gold):
            raise EttcError(
                f"question {id} of {problems} is not the run's question {entry.record.id}: "
                "both must hold the test split in its published order"
            )
        results[id] = -1 if entry.vote is None else entry.vote
    return {"output.json": as_json({"results": results})}


def scores(entries: Sequence[Entry]) -> Files:
    """Return the leaderboard's columns and the topics, as the official scorer names them."""
    found = {f"acc_{key}": f"{each.share * 100:.2f}" for key, each in tally(entries, _keys).items()}
    return {"scores.json": as_json(found)}


def _keys(record: Record) -> list[str]:
    about = record.categories
    context = [name for name in ("has_text", "has_image") if record.cells[name]] or ["no_context"]
    grades = "grade_1_6" if about["grade"] in _LOWER_GRADES else "grade_7_12"
    return ["average", about["subject"].removesuffix(" science"), *context, grades, about["topic"]]
