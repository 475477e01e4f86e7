"""What the samples not yet drawn can still do to a question's ETTC answer."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ettc_lmms.budgets.agreement import Bools, name_order
from ettc_lmms.scoring.rules import entropy_of, member_votes
from ettc_lmms.scoring.votes import Floats, Ints, Votes


@dataclass(frozen=True)
class Tally:
    """Members' counts of answers, real or imagined, with samples still to come.

    Attributes:
        counts: Shape (questions, members, answers). The last answer is one that nobody gave.
        left: Shape (questions, members): the samples to come.
        planned: Shape (questions, members): the samples of the full run.
        options: Shape (questions, 1).
    """

    counts: Floats
    left: Ints
    planned: Ints
    options: Ints

    @classmethod
    def of(cls, votes: Votes, planned: Ints) -> "Tally":
        """Count the votes so far."""
        counts = np.pad(votes.counts, ((0, 0), (0, 0), (0, 1))).astype(float)
        return cls(counts, planned - votes.drawn, planned, votes.options[:, None])

    def mark(self, answers: Ints) -> Bools:
        """Turn answers' numbers into a last axis that is true at each."""
        marked: Bools = answers[..., None] == np.arange(self.counts.shape[-1])
        return marked

    def after(self, samples: Ints, shares: Floats | Bools) -> "Tally":
        """Imagine more samples, divided among the answers in these shares."""
        counts = self.counts + samples[..., None] * shares
        return replace(self, counts=counts, left=self.left - samples)

    def entropy(self) -> Floats:
        """Return the final entropies, were the samples to come all to abstain."""
        return entropy_of(self.counts, self.planned, self.options)

    def lowest(self, barred: Bools | bool = False) -> Floats:
        """Return the lowest entropy that each member can end with, on an answer not barred.

        That is where all samples to come go to the commonest such answer. It is infinite where
        even they cannot put one on top. A tie for the top counts as on top.
        """
        best = np.where(barred, -1, self.counts).argmax(-1)
        end = self.after(self.left, self.mark(best))
        top = pick(end.counts, best)
        return np.where((top > 0) & (top >= end.counts.max(-1) - 1e-9), end.entropy(), np.inf)

    def highest(self) -> Floats:
        """Return an entropy that each member cannot end above: infinite if it has no vote yet.

        On an open question all samples to come abstain. Otherwise they level the rarest options,
        like water, and fractions of a sample make that a bound for abstentions too.
        """
        places = np.arange(1, self.counts.shape[-1] + 1)
        is_option = places <= self.options[..., None]
        rising = np.sort(np.where(is_option, self.counts, np.inf), -1).cumsum(-1)
        level = ((rising + self.left[..., None]) / places).min(-1, keepdims=True)
        counts = np.where(is_option, np.maximum(self.counts, level), self.counts)
        return np.where(self.counts.any(-1), replace(self, counts=counts).entropy(), np.inf)


@dataclass(frozen=True)
class Race:
    """Each question's race for the lowest entropy, part of the way through."""

    votes: Votes
    tally: Tally

    @cached_property
    def highest(self) -> Floats:
        """Shape (questions, members): see `Tally.highest`."""
        return self.tally.highest()

    @cached_property
    def ceiling(self) -> Floats:
        """Shape (questions, 1): an entropy that the winner cannot end above."""
        ceiling: Floats = self.highest.min(1, keepdims=True)
        return ceiling

    @cached_property
    def running(self) -> Bools:
        """Shape (questions, members): who may yet win, or tie."""
        lowest = self.tally.lowest()
        return (lowest <= self.ceiling) & (lowest < np.inf)

    @cached_property
    def settled(self) -> Bools:
        """Shape (questions,): whether every outcome of the samples to come gives one answer.

        The holder, whose bound is the ceiling, must be sure of its own answer. No other member
        may get under the ceiling with another answer, nor reach it and win the tie.
        """
        votes, tally = self.votes, self.tally
        # An open answer's number, and so its hash, changes as new answers come.
        final = (tally.left == 0) & ((tally.options > 0) | (votes.ties == "first"))
        own = np.where(final, member_votes(votes), votes.counts.argmax(-1))
        pooled, places = tally.counts.sum(1), np.arange(len(votes.members))
        if votes.ties == "first":
            holder = self.highest.argmin(1)
        else:
            holder = least(votes, self.highest, -np.take_along_axis(pooled, own, 1))
        answer = pick(own, holder)
        marked = tally.mark(answer)
        rivals = np.where(final & (own == answer[:, None]), np.inf, tally.lowest(marked[:, None]))
        lead = pick(pooled, answer) - np.where(marked, 0, pooled).max(1)
        if votes.ties == "first":
            loses_tie = places > holder[:, None]
        else:
            loses_tie = (lead > tally.left.sum(1))[:, None] & (places != holder[:, None])
        beaten = (rivals > self.ceiling) | ((rivals == self.ceiling) & loses_tie)
        settled: Bools = beaten.all(1) & (self.ceiling[:, 0] < np.inf)
        return settled


def least(votes: Votes, *keys: Floats) -> Ints:
    """Return each question's member with the lowest keys, and of equals the first by name."""
    names = np.broadcast_to(name_order(votes), keys[0].shape)
    return np.lexsort((names, *reversed(keys)))[:, 0]


def pick(values: NDArray[Any], places: Ints) -> NDArray[Any]:
    """Take one value along the last axis."""
    return np.take_along_axis(values, places[..., None], -1)[..., 0]
