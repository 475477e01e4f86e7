"""MMMU's file of final answers, and its scores by discipline and subject."""

from collections.abc import Sequence

from ettc_lmms.leaderboards.entries import Entry, Files, as_json, tally
from ettc_lmms.runs.record import Record

NOTE = (
    "`output.json` holds final answers, for `main_eval_only.py`. Where no sample answered it holds "
    "an empty text, never a random option. Numbers are at the two places that the scorer compares."
)
_SUBJECTS = {
    "Art and Design": "Art, Art Theory, Design, Music",
    "Business": "Accounting, Economics, Finance, Manage, Marketing",
    "Science": "Biology, Chemistry, Geography, Math, Physics",
    "Health and Medicine": (
        "Basic Medical Science, Clinical Medicine, Diagnostics and Laboratory Medicine, Pharmacy, "
        "Public Health"
    ),
    "Humanities and Social Science": "History, Literature, Psychology, Sociology",
    "Tech and Engineering": (
        "Agriculture, Architecture and Engineering, Computer Science, Electronics, "
        "Energy and Power, Materials, Mechanical Engineering"
    ),
}
DISCIPLINES = {subject: name for name, each in _SUBJECTS.items() for subject in each.split(", ")}
"""Each subject's discipline."""


def answers(entries: Sequence[Entry]) -> Files:
    """Return the file of final answers."""
    return {"output.json": as_json({entry.record.id: entry.answer for entry in entries})}


def scores(entries: Sequence[Entry]) -> Files:
    """Return what the official scorer prints."""
    found = {
        key: {"num": each.total, "acc": round(each.share, 3)}
        for key, each in tally(entries, _keys).items()
    }
    return {"scores.json": as_json(found)}


def _keys(record: Record) -> list[str]:
    subject = record.categories["subject"]
    return ["Overall", f"Overall-{DISCIPLINES[subject]}", subject.replace(" ", "_")]
