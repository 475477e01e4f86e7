"""One question's outcome, on its way from the rank that asked it to rank 0."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ettc_lmms.questions.prompt import Rendered
from ettc_lmms.questions.question import OfficialQuestion, Question
from ettc_lmms.runs.parts import OpenRecord
from ettc_lmms.runs.record import Record, Replies
from ettc_lmms.sampling.jobs import Sample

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
            **({"form": record.form} if record.form else {}),
            **({"accepted": list(record.accepted)} if record.accepted else {}),
            **({"budget": record.budget} if record.budget else {}),
            "lettered": record.lettered,
            "categories": record.categories,
            "votes": {member: replies.votes for member, replies in record.replies.items()},
            "cut_off": {member: replies.cut_off for member, replies in record.replies.items()},
        }


def record_of(
    question: Question, rendered: Rendered, samples: Mapping[str, Sequence[Sample]]
) -> Record:
    """Extract the votes in each member's samples."""
    record = Record(
        id=question.id,
        question=question.text,
        options=question.options,
        gold=question.gold,
        prompt=rendered.text,
        lettered=rendered.lettered,
        categories=dict(question.categories),
        replies={
            member: Replies.read(each, question.options, rendered.lettered)
            for member, each in samples.items()
        },
    )
    if not isinstance(question, OfficialQuestion):
        return record
    record = replace(record, cells=question.cells)
    if not question.form:
        return replace(record, accepted=question.accepted)
    record = replace(record, form=question.form, accepted=question.accepted[1:])
    return OpenRecord.read(record, next(iter(question.accepted), None))
