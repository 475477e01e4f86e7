"""A rule's answer to each question, with a response that gave it."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase
from typing import TYPE_CHECKING, NamedTuple

from ettc_lmms.runs.record import Record
from ettc_lmms.scoring.rules import RULES, entropy, member_votes

if TYPE_CHECKING:
    from ettc_lmms.runs import Experiment

Files = dict[str, str | bytes]
"""Contents by file name."""


@dataclass(frozen=True)
class Entry:
    """One question's line in a submission.

    Attributes:
        record: The question, without its replies.
        vote: The answer's index in `record.options`, or None if every sample abstained.
        right: Whether the answer is right, or None without a label.
        member: Who wrote `response`.
    """

    record: Record
    vote: int | None
    right: bool | None
    member: str
    response: str

    @property
    def answer(self) -> str:
        """An option's letter, an open answer as its form writes it, or "" for an abstention."""
        if self.vote is None:
            return ""
        return self.record.options[self.vote] if self.record.form else ascii_uppercase[self.vote]


class Tally(NamedTuple):
    """How many of some questions are right."""

    correct: int
    total: int

    @property
    def share(self) -> float:
        """The accuracy, as a fraction."""
        return self.correct / self.total


def entries(experiment: "Experiment", rule: str) -> list[Entry]:
    """Return every question's entry, in the benchmark's order."""
    rows = {id: q for q, id in enumerate(experiment.votes.ids)}
    return sorted(_entries(experiment, rule, rows), key=lambda entry: rows[entry.record.id])


def _entries(experiment: "Experiment", rule: str, rows: dict[str, int]) -> Iterator[Entry]:
    """Take a whole response if there is one, from the surest member that backs the answer."""
    votes = experiment.votes
    answers = RULES[rule](votes)
    right, own, unsure = votes.right(answers), member_votes(votes), entropy(votes)
    for record in experiment.records():
        q = rows[record.id]
        *_, member, number = min(
            (bool(record.replies[name].cut_off[n]), own[q, m] != answers[q], unsure[q, m], name, n)
            for m, name in enumerate(votes.members)
            for n in (votes.choices[q, m] == answers[q]).nonzero()[0]
        )
        replies = record.replies[member]
        known = bool(right[q]) if votes.labelled else None
        bare = replace(record, replies={})
        yield Entry(bare, replies.votes[number], known, member, replies.texts[number])


def tally(found: Sequence[Entry], keys: Callable[[Record], Iterable[str]]) -> dict[str, Tally]:
    """Count the right answers under every key that `keys` gives a question."""
    marks: dict[str, list[bool]] = {}
    for entry in found:
        for key in dict.fromkeys(keys(entry.record)):
            marks.setdefault(key, []).append(bool(entry.right))
    return {key: Tally(sum(marks[key]), len(marks[key])) for key in sorted(marks)}


def as_json(data: object) -> str:
    """Return the text of a JSON file."""
    return json.dumps(data, indent=2) + "\n"


def as_json_lines(rows: Iterable[object]) -> str:
    """Return the text of a JSON lines file."""
    return "".join(json.dumps(row) + "\n" for row in rows)
