"""Records of open questions, and how the parts of one question are put together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from ettc_lmms.open_answers import group
from ettc_lmms.open_answers.forms import FORMS
from ettc_lmms.runs.record import Record, Replies
from ettc_lmms.sampling.jobs import Sample
from ettc_lmms.scoring.votes import NO_GOLD, Ballot, open_answers

Answers = Mapping[str, Sequence[str | None]]


@dataclass(frozen=True)
class OpenRecord(Record):
    """A question without options. `options` holds the answers given, then gold if none gave it."""

    @classmethod
    def of(cls, record: Record, gold: str | None, answers: Answers) -> "OpenRecord":
        """Give `record` these answers for votes."""
        if record.form and FORMS[record.form].grouped:
            alike = iter(group([answer for each in answers.values() for answer in each]))
            answers = {member: [next(alike) for _ in each] for member, each in answers.items()}
        options = list(dict.fromkeys([*open_answers(answers), *([] if gold is None else [gold])]))
        codes: dict[str | None, int] = {text: code for code, text in enumerate(options)}
        replies = {
            member: each._replace(votes=list(map(codes.get, answers[member])))
            for member, each in record.replies.items()
        }
        return cls(
            **{**vars(record), "options": options, "gold": codes.get(gold), "replies": replies}
        )

    @classmethod
    def read(cls, record: Record, gold: str | None) -> "OpenRecord":
        """Extract each response's answer, in the record's form."""
        texts = {text for each in record.replies.values() for text in each.texts}
        found = dict(zip(texts, map(FORMS[record.form].read, texts), strict=True))
        answers = {m: [found[text] for text in each.texts] for m, each in record.replies.items()}
        return cls.of(record, gold, answers)

    def _cast(self) -> Ballot:
        answers, gold = {member: _answers(self, member) for member in self.replies}, _gold(self)
        ballot = Ballot.open(self.id, gold, answers)
        if not self.form or gold is None:
            return ballot
        right = [
            code
            for code, answer in enumerate(open_answers(answers))
            if any(FORMS[self.form].accepts(answer, each) for each in (gold, *self.accepted))
        ]
        return ballot._replace(gold=right[0] if right else NO_GOLD, also_right=right[1:])


def replies_of(texts: Sequence[str], votes: Sequence[int | None] = ()) -> Replies:
    """Return replies of unknown length in tokens. Without votes they await extraction."""
    unknown = (None,) * len(texts)
    return Replies(texts, votes, unknown, unknown)


def extracted(record: Record, again: bool = False) -> Record:
    """Extract the votes that are missing, or all of them `again`."""
    if record.form:
        return OpenRecord.read(record, _gold(record)) if again else record
    fresh = {
        member: Replies.read(
            list(map(Sample, each.texts, each.tokens, each.cut_off)),
            record.options,
            record.lettered,
        )
        for member, each in record.replies.items()
        if (again or not each.votes) and not isinstance(record, OpenRecord)
    }
    return replace(record, replies={**record.replies, **fresh}) if fresh else record


def merged(parts: Sequence[Record]) -> Record:
    """Put parts of one question together. A member's samples follow each other in order."""
    first = parts[0]
    if len(parts) == 1 and not isinstance(first, OpenRecord):  # whose answers are numbered anew
        return first
    holders: dict[str, list[Record]] = {}
    for part in parts:
        for member in part.replies:
            holders.setdefault(member, []).append(part)
    record = replace(
        first,
        replies={m: chained([part.replies[m] for part in held]) for m, held in holders.items()},
        categories={key: value for part in parts[::-1] for key, value in part.categories.items()},
        question=next((part.question for part in parts if part.question), ""),
        images=next((part.images for part in parts if part.images), ()),
    )
    if not isinstance(first, OpenRecord):
        return record
    answers = {m: [a for part in held for a in _answers(part, m)] for m, held in holders.items()}
    return OpenRecord.of(record, _gold(first), answers)


def conflict(one: Record, other: Record) -> str | None:
    """Say why two records with one id cannot be the same question."""
    ours, theirs = _options(one), _options(other)
    if ours != theirs:
        return f"different options, {ours} and {theirs}"
    golds = [_gold(record) for record in (one, other)]
    if golds[0] != golds[1]:
        return f"different gold answers, {golds[0]!r} and {golds[1]!r}"
    return None


def worded_differently(parts: Sequence[Record]) -> bool:
    """Whether one question's parts show that it was asked in several ways."""
    wordings = {part.prompt for part in parts}, {part.question for part in parts}
    return any(len(texts - {""}) > 1 for texts in wordings)


def _gold(record: Record) -> str | None:
    return None if record.gold is None else record.options[record.gold].strip()


def _options(record: Record) -> list[str]:
    return [] if isinstance(record, OpenRecord) else [option.strip() for option in record.options]


def _answers(record: Record, member: str) -> list[str | None]:
    return [None if vote is None else record.options[vote] for vote in record.replies[member].votes]


def chained(pieces: Sequence[Replies]) -> Replies:
    """Put one member's replies end to end."""
    if len(pieces) == 1:
        return pieces[0]
    return Replies(*(list(chain(*column)) for column in zip(*pieces, strict=True)))
