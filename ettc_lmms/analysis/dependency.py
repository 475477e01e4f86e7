"""How alike samples or members are, and what voting gains from their differences."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from ettc_lmms.analysis.samples import sizes
from ettc_lmms.scoring.rules import member_votes, voting
from ettc_lmms.scoring.scores import estimate
from ettc_lmms.scoring.votes import ABSENT, ABSTAINED, Floats, Ints, Votes


class Dependency(NamedTuple):
    """The paper's three measures of a set of columns. Each is NaN where it is undefined.

    Attributes:
        nmi: The mean pairwise normalised mutual information of the answers.
        correlation: The mean pairwise correlation of being right.
        gain: The accuracy of the columns' vote, less the accuracy of one column.
    """

    nmi: float
    correlation: float
    gain: float


def within(votes: Votes, member: int) -> Dependency:
    """Measure one member, with its samples as the columns."""
    alone = votes.of_members([member])
    return _measure(alone, alone.choices[:, 0], member_votes(alone)[:, 0])


def across(votes: Votes) -> Dependency:
    """Measure the ensemble, with its members' own votes as the columns."""
    columns = np.where(votes.drawn > 0, member_votes(votes), ABSENT)
    return _measure(votes, columns, voting(votes))


def curve(votes: Votes, member: int | None = None) -> dict[int, Dependency]:
    """Measure one member, or else the ensemble, on its first U samples for each U from 2."""
    if member is not None:
        votes = votes.of_members([member])
    found = {}
    for size in sizes(int(votes.drawn.max()))[1:]:
        first = replace(votes, choices=votes.choices[..., :size])
        found[size] = across(first) if member is None else within(first, 0)
    return found


def nmi(columns: Ints) -> float:
    """Average I(X; X') / min(H(X), H(X')) over pairs of the (questions, columns) answers.

    Abstaining is one more answer. A pair is compared on the questions that both have, and is left
    out if either is constant there.
    """
    answers = np.arange(ABSTAINED, columns.max(initial=0) + 1)
    width, count = answers.size, columns.shape[1]
    one_hot = (columns[..., None] == answers).reshape(len(columns), count * width).astype("f4")
    tables = (one_hot.T @ one_hot).reshape(count, width, count, width).transpose(0, 2, 1, 3)
    joint = tables[np.triu_indices(count, 1)].astype(float)
    joint = joint[((joint.sum(1) > 0).sum(1) > 1) & ((joint.sum(2) > 0).sum(1) > 1)]
    joint /= joint.sum((1, 2), keepdims=True)
    first, second = entr(joint.sum(1)).sum(1), entr(joint.sum(2)).sum(1)
    shared = first + second - entr(joint).sum((1, 2))
    return estimate(np.clip(shared / np.minimum(first, second), 0, 1)).value


def correlation(columns: Ints, gold: Ints) -> float:
    """Return (E[Z Z'] - p^2) / (p (1 - p)) over all pairs of answers to the same question."""
    right, drawn = (columns == gold[:, None]).sum(1), (columns != ABSENT).sum(1)
    pairs, first_right = int(drawn @ (drawn - 1)), int(right @ (drawn - 1))
    if first_right in (0, pairs):
        return math.nan
    p = first_right / pairs
    return (int(right @ (right - 1)) / pairs - p**2) / (p * (1 - p))


def _measure(votes: Votes, columns: Ints, answers: Ints) -> Dependency:
    drawn = (columns != ABSENT).sum(1)
    right = votes.right(columns)
    single: Floats = right.sum(1) / np.where(drawn, drawn, np.nan)
    # An open answer's number means nothing from one question to the next, so NMI skips those.
    return Dependency(
        nmi(columns[votes.options > 0]),
        correlation(np.where(right, votes.gold[:, None], columns), votes.gold),
        estimate(votes.right(answers) - single).value,
    )
