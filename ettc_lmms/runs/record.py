"""One question of a finished run, with every response and its vote."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ettc_lmms.extraction import extract
from ettc_lmms.sampling.jobs import Sample
from ettc_lmms.scoring.votes import ABSTAINED, UNLABELLED, Ballot, Stop, distinct


class Replies(NamedTuple):
    """One member's samples for one question, as parallel lists. A vote is an option's index."""

    texts: Sequence[str]
    votes: Sequence[int | None]
    tokens: Sequence[int | None]
    cut_off: Sequence[bool | None]

    @classmethod
    def read(cls, samples: Sequence[Sample], options: Sequence[str], lettered: bool) -> "Replies":
        """Extract each sample's vote. Without options there are none yet: see `OpenRecord`."""
        texts = [sample.text for sample in samples]
        votes = {text: extract(text, options, lettered=lettered) for text in set(texts) if options}
        return cls(
            texts,
            [votes.get(text) for text in texts],
            [sample.tokens for sample in samples],
            [sample.cut_off for sample in samples],
        )


@dataclass(frozen=True)
class Record:
    """A question and its replies.

    Attributes:
        gold: The index of the right option, or None where the label is withheld.
        prompt: The text that the members were given.
        lettered: Whether the prompt marked the options with letters.
        images: Paths of its pictures, relative to the run file's folder.
        form: For an open question, its key in `open_answers.forms.FORMS`.
        accepted: The texts of further gold answers.
        cells: What a leaderboard's files repeat of the benchmark's row.
        budget: If one stopped the sampling: its `name`, any `risk`, its `answer` as an option's
            index or None, and `full`, the samples of all members that a full run would have.
    """

    id: str
    question: str
    options: Sequence[str]
    gold: int | None
    replies: Mapping[str, Replies] = field(repr=False)
    prompt: str = ""
    lettered: bool = True
    categories: Mapping[str, str] = field(default_factory=dict)
    images: Sequence[str] = ()
    form: str = ""
    accepted: Sequence[str] = ()
    cells: Mapping[str, Any] = field(default_factory=dict, repr=False)
    budget: Mapping[str, Any] = field(default_factory=dict)

    def ballot(self) -> Ballot:
        """Return what scoring needs, which holds no text."""
        cut_off = {
            member: replies.cut_off.count(True) / len(replies.cut_off)
            for member, replies in self.replies.items()
            if replies.cut_off and None not in replies.cut_off
        }
        ballot = self._cast()
        gold = UNLABELLED if self.gold is None else ballot.gold
        return ballot._replace(gold=gold, cut_off=cut_off, stop=self._stop())

    def _stop(self) -> Stop | None:
        if not self.budget:
            return None
        if (index := self.budget["answer"]) is None:
            return Stop(ABSTAINED, self.budget["full"])
        return Stop(distinct(self.options).index(self.options[index].strip()), self.budget["full"])

    def _cast(self) -> Ballot:
        votes = {member: replies.votes for member, replies in self.replies.items()}
        ballot = Ballot.multiple_choice(self.id, self.options, self.gold, votes)
        if not self.accepted:
            return ballot
        texts = enumerate(distinct(self.options))
        return ballot._replace(also_right=[code for code, text in texts if text in self.accepted])
