"""Every sample's vote, as one integer array: questions x members x samples."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import blake2b
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.float64]
Ties = Literal["hash", "first"]

ABSTAINED = -1
"""A sample that commits to no option, or a rule that has no answer."""
ABSENT = -2
"""No sample: pads a member that has fewer than the others."""
NO_GOLD = -3
"""A gold answer that no vote can equal."""
UNLABELLED = -4
"""The gold answer of a question whose label is withheld."""


class Stop(NamedTuple):
    """How a budget left a question: its answer, and the samples that a full run would have."""

    answer: int
    full: int


class Ballot(NamedTuple):
    """One question's votes, with answers numbered from 0.

    Attributes:
        options: How many distinct options there are, or 0 for an open question.
        votes: Each member's answers, None for an abstention.
        cut_off: For each member, the share of its samples that met the token limit, where known.
        also_right: Further answers that the benchmark's metric accepts.
        stop: Only under a budget.
    """

    id: str
    options: int
    gold: int
    votes: Mapping[str, Sequence[int | None]]
    cut_off: Mapping[str, float] = {}
    also_right: Sequence[int] = ()
    stop: Stop | None = None

    @classmethod
    def multiple_choice(
        cls,
        id: str,
        options: Sequence[str],
        gold: int | None,
        votes: Mapping[str, Sequence[int | None]],
    ) -> "Ballot":
        """Take indexes into `options`. Options with the same text become one."""
        texts = distinct(options)
        codes = {index: texts.index(option.strip()) for index, option in enumerate(options)}
        merged = {
            member: [None if vote is None else codes[vote] for vote in cast]
            for member, cast in votes.items()
        }
        return cls(id, len(texts), NO_GOLD if gold is None else codes[gold], merged)

    @classmethod
    def open(cls, id: str, gold: str | None, votes: Mapping[str, Sequence[str | None]]) -> "Ballot":
        """Take free answers. Equal strings are one answer, numbered as in `open_answers`."""
        codes: dict[str | None, int] = {text: i for i, text in enumerate(open_answers(votes))}
        coded = {member: [codes.get(vote) for vote in cast] for member, cast in votes.items()}
        return cls(id, 0, codes.get(gold, NO_GOLD), coded)


def distinct(options: Sequence[str]) -> list[str]:
    """Return the options' texts without repeats: what a multiple-choice answer's number means."""
    return list(dict.fromkeys(option.strip() for option in options))


def open_answers(votes: Mapping[str, Sequence[str | None]]) -> list[str]:
    """Return the answers given, sorted, so that their numbers ignore who gave them and when."""
    return sorted({vote for cast in votes.values() for vote in cast if vote is not None})


@dataclass(frozen=True, eq=False)
class Votes:
    """What every rule and score is computed from.

    Attributes:
        ids: The questions' ids, which also break ties.
        members: The members' names.
        choices: Shape (questions, members, samples): an answer's number, ABSTAINED or ABSENT.
        options: Shape (questions,): the number of distinct options, or 0 for an open question.
        gold: Shape (questions,): the right answer's number, NO_GOLD or UNLABELLED.
        cut_off: Shape (questions, members): the share of samples at the token limit, or NaN.
        also_right: By question id, further answers that the benchmark's metric accepts.
        stops: By question id, if a budget stopped the sampling. Such samples are biased, so they
            support no answers but the budget's own.
        ties: The tie rule of their run, which every rule follows unless given another.
    """

    ids: tuple[str, ...]
    members: tuple[str, ...]
    choices: Ints
    options: Ints
    gold: Ints
    cut_off: Floats
    also_right: Mapping[str, Sequence[int]] = field(default_factory=dict)
    stops: Mapping[str, Stop] = field(default_factory=dict, repr=False)
    ties: Ties = "hash"

    @classmethod
    def collect(cls, ballots: Iterable[Ballot]) -> "Votes":
        """Stack ballots. Members are in order of first appearance, and may differ in samples."""
        rows = list(ballots)
        members = tuple(dict.fromkeys(member for row in rows for member in row.votes))
        samples = max((len(cast) for row in rows for cast in row.votes.values()), default=0)
        choices = np.full((len(rows), len(members), samples), ABSENT, np.int16)
        for q, row in enumerate(rows):
            for m, member in enumerate(members):
                cast = row.votes.get(member, ())
                choices[q, m, : len(cast)] = [ABSTAINED if v is None else v for v in cast]
        return cls(
            ids=tuple(row.id for row in rows),
            members=members,
            choices=choices,
            options=np.array([row.options for row in rows], np.int16),
            gold=np.array([row.gold for row in rows], np.int16),
            cut_off=np.array([[row.cut_off.get(m, np.nan) for m in members] for row in rows]),
            also_right={row.id: row.also_right for row in rows if row.also_right},
            stops={row.id: row.stop for row in rows if row.stop},
        )

    @property
    def labelled(self) -> bool:
        """Whether every question has a label. Without that there are answers, but no scores."""
        return bool((self.gold != UNLABELLED).all())

    def right(self, answers: Ints) -> NDArray[np.bool_]:
        """Tell which answers are right. Their first axis is the questions."""
        right: NDArray[np.bool_] = (self.gold == answers.T).T
        for q, id in enumerate(self.ids if self.also_right else ()):
            if id in self.also_right:
                right[q] |= np.isin(answers[q], self.also_right[id])
        return right

    def of_members(self, indexes: Sequence[int]) -> "Votes":
        """Return the votes of some members only."""
        return replace(
            self,
            members=tuple(self.members[m] for m in indexes),
            choices=self.choices[:, list(indexes)],
            cut_off=self.cut_off[:, list(indexes)],
        )

    @cached_property
    def counts(self) -> Ints:
        """Shape (questions, members, answers): how many samples chose each answer."""
        questions, members, _ = self.choices.shape
        answers = max(int(self.choices.max(initial=0)) + 1, int(self.options.max(initial=0)))
        width = answers - ABSENT
        cells = np.arange(questions * members).reshape(questions, members, 1) * width
        tally = np.bincount((cells + self.choices - ABSENT).ravel(), minlength=cells.size * width)
        return tally.reshape(questions, members, width)[..., -ABSENT:]

    @cached_property
    def drawn(self) -> Ints:
        """Shape (questions, members): how many samples there are, abstentions included."""
        drawn: Ints = (self.choices != ABSENT).sum(-1)
        return drawn

    @cached_property
    def luck(self) -> Floats:
        """Shape (questions, answers): a hash of question and answer in [0, 1), for ties."""
        digests = b"".join(blake2b(id.encode(), digest_size=8).digest() for id in self.ids)
        steps = np.arange(1, self.counts.shape[-1] + 1, dtype=np.uint64)
        # SplitMix64, seeded by the question and stepped once for each answer.
        x = np.frombuffer(digests, "<u8")[:, None] + steps * np.uint64(0x9E3779B97F4A7C15)
        x = (x ^ (x >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
        x = (x ^ (x >> 27)) * np.uint64(0x94D049BB133111EB)
        luck: Floats = ((x ^ (x >> 31)) >> 32) / 2**32
        return luck
