"""One question of a finished run, with every response and its vote."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ettc_lmms.extraction import extract
from ettc_lmms.sampling.jobs import Sample
from ettc_lmms.scoring.votes import Ballot


class Replies(NamedTuple):
    """One member's samples for one question, as parallel lists. A vote is an option's index."""

    texts: Sequence[str]
    votes: Sequence[int | None]
    tokens: Sequence[int | None]
    cut_off: Sequence[bool | None]

    @classmethod
    def read(cls, samples: Sequence[Sample], options: Sequence[str], lettered: bool) -> "Replies":
        """Extract each sample's vote."""
        texts = [sample.text for sample in samples]
        votes = {text: extract(text, options, lettered=lettered) for text in set(texts)}
        return cls(
            texts,
            [votes[text] for text in texts],
            [sample.tokens for sample in samples],
            [sample.cut_off for sample in samples],
        )


@dataclass(frozen=True)
class Record:
    """A question and its replies.

    Attributes:
        prompt: The text that the members were given.
        lettered: Whether the prompt marked the options with letters.
        images: Paths of its pictures, relative to the run file's folder.
    """

    id: str
    question: str
    options: Sequence[str]
    gold: int
    replies: Mapping[str, Replies] = field(repr=False)
    prompt: str = ""
    lettered: bool = True
    categories: Mapping[str, str] = field(default_factory=dict)
    images: Sequence[str] = ()

    def ballot(self) -> Ballot:
        """Return what scoring needs, which holds no text."""
        votes = {member: replies.votes for member, replies in self.replies.items()}
        cut_off = {
            member: replies.cut_off.count(True) / len(replies.cut_off)
            for member, replies in self.replies.items()
            if replies.cut_off and None not in replies.cut_off
        }
        ballot = Ballot.multiple_choice(self.id, self.options, self.gold, votes)
        return ballot._replace(cut_off=cut_off)
