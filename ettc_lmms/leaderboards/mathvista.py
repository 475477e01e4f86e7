"""MathVista's output file and score file."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ettc_lmms.leaderboards.entries import Entry, Files, Tally, as_json, tally
from ettc_lmms.runs.record import Record

NOTE = (
    "`extraction` was made by rules, without a judge model. Where no sample chose an option it is "
    "empty, and an empty choice is added to `choices`: the official scorer takes the nearest "
    "choice, and would otherwise credit a guess."
)
_BREAKDOWNS = (
    "question_type", "answer_type", "language", "source", "category", "task", "context", "grade",
    "skills",
)  # fmt: skip


def answers(entries: Sequence[Entry]) -> Files:
    """Return the output file."""
    return {"output.json": as_json({entry.record.id: _row(entry) for entry in entries})}


def scores(entries: Sequence[Entry]) -> Files:
    """Return the score file, as the official scorer writes it."""
    found: dict[str, Any] = {"average": _triple(tally(entries, lambda record: [""])[""])}
    for name in _BREAKDOWNS:
        counted = tally(entries, partial(_values, name))
        found[name] = {value: _triple(each) for value, each in counted.items()}
    return {"scores.json": as_json(found)}


def _row(entry: Entry) -> dict[str, Any]:
    record = entry.record
    row = {**record.cells, "pid": record.id, "response": entry.response}
    row["extraction"] = entry.answer
    row["prediction"] = None if entry.vote is None else record.options[entry.vote]
    if entry.vote is None and not record.form:
        row |= {"choices": [*row["choices"], ""], "prediction": ""}
    if record.gold is not None:
        row |= {"answer": record.options[record.gold], "true_false": entry.right}
    return row


def _values(name: str, record: Record) -> list[str]:
    value = {**record.cells, **record.cells["metadata"]}.get(name, [])
    return value if isinstance(value, list) else [str(value)]


def _triple(counted: Tally) -> dict[str, float]:
    return {"accuracy": counted.share, **counted._asdict()}
