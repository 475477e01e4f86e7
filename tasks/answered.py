"""One question's outcome, on its way from the rank that asked it to rank 0."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ettc_lmms.runs.record import Record

QUESTION = "question"
"""The name of the metric that carries it, and its key in the harness's sample log."""


@dataclass(frozen=True)
class Answered:
    """A record, with its position in the benchmark and what is known of each member."""

    index: int
    record: Record
    about: Mapping[str, Mapping[str, Any]]
    reused: Mapping[str, int]

    def logged(self) -> dict[str, Any]:
        """Return what the sample log needs beside the responses that it already has."""
        record = self.record
        return {
            "id": record.id,
            "options": list(record.options),
            "gold": record.gold,
            "lettered": record.lettered,
            "categories": record.categories,
            "votes": {member: replies.votes for member, replies in record.replies.items()},
            "cut_off": {member: replies.cut_off for member, replies in record.replies.items()},
        }
