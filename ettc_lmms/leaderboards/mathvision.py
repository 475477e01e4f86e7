"""MathVision's file of responses, and its scores."""

from collections.abc import Sequence

from ettc_lmms.leaderboards.entries import Entry, Files, as_json, as_json_lines, tally
from ettc_lmms.runs.record import Record

NOTE = (
    "The official scorer extracts an answer from `response`, so that holds the selected answer "
    "alone, in a box, with numbers at the two places that it compares. `full_response` is the "
    "response that gave it."
)


def answers(entries: Sequence[Entry]) -> Files:
    """Return the file for the scorer's `outputs` folder."""
    rows = (
        {
            "id": entry.record.id,
            "response": entry.answer and f"\\boxed{{{entry.answer}}}",
            "full_response": entry.response,
        }
        for entry in entries
    )
    return {"output.jsonl": as_json_lines(rows)}


def scores(entries: Sequence[Entry]) -> Files:
    """Return the scores by level and subject."""
    found = {
        key: f"{each.correct}/{each.total}={round(each.share * 100, 2)}%"
        for key, each in tally(entries, _keys).items()
    }
    return {"scores.json": as_json(found)}


def _keys(record: Record) -> list[str]:
    subject, level = record.categories["subject"], f"level{record.categories['level']}"
    return ["-all", f"-{level}", subject, f"{subject}_{level}", f"-{level}_{subject}"]
