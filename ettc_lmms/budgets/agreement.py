"""What a run tells of its members without labels. No result depends on the order of anything."""

import numpy as np
from numpy.typing import NDArray

from ettc_lmms.scoring.votes import Floats, Ints, Votes

Bools = NDArray[np.bool_]


def with_itself(votes: Votes, questions: Bools | bool = True) -> Floats:
    """Return how often two of a member's samples give the same answer, of shape (members,)."""
    pairs = votes.drawn * (votes.drawn - 1)
    alike = (votes.counts * (votes.counts - 1)).sum(-1) / np.maximum(pairs, 1)
    return _rate(alike, np.logical_and(pairs > 0, np.reshape(questions, (-1, 1))))


def with_others(votes: Votes) -> Floats:
    """Return how often a member's sample gives the answer of another's, of shape (members,).

    Only questions that all members were asked count, so that all face the same ones.
    """
    shares = votes.counts / np.maximum(votes.drawn, 1)[..., None]
    others = (shares.sum(1, keepdims=True) - shares) / max(len(votes.members) - 1, 1)
    return _rate((shares * others).sum(-1), votes.drawn.min(1, keepdims=True) > 0)


def name_order(votes: Votes) -> Ints:
    """Return each member's place among the sorted names, which settles ties between members."""
    return np.argsort(np.argsort(votes.members))


def steady(values: Floats) -> Floats:
    """Round off the last digits, which change with the order of a sum."""
    return np.round(values, 9)


def _rate(values: Floats, counted: Bools) -> Floats:
    """Average over questions, with one success and one failure added."""
    return steady(((values * counted).sum(0) + 1) / (counted.sum(0) + 2))
