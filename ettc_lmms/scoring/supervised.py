"""Supervised ETTC: learn from gold answers when a member's low entropy can be trusted."""

from hashlib import blake2b
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ettc_lmms.scoring.rules import entropy, lowest, member_votes
from ettc_lmms.scoring.votes import ABSTAINED, Floats, Ints, Ties, Votes

Form = Literal["code", "paper"]

MIN_QUESTIONS = 10
"""With fewer questions than this, two folds leave too little to fit."""


def supervised_ettc(votes: Votes, ties: Ties | None = None, form: Form = "code") -> Ints | None:
    """Answer every question by a fit that never saw it, or return None if there are too few.

    Logistic regression gives the chance p that a member's vote is right. The "code" form, which
    the paper's authors ran, fits each member on all members' features and takes the lowest
    10 (1 - p) + H. The "paper" form fits once, on each member's own, and takes the lowest
    H (1 - p).
    """
    answers = member_votes(votes, ties)
    if len(votes.members) == 1:
        return answers[:, 0]
    hashes = [blake2b(id.encode(), digest_size=8, person=b"fold").hexdigest() for id in votes.ids]
    distinct, rank = np.unique(hashes, return_inverse=True)
    if distinct.size < MIN_QUESTIONS:
        return None
    # Fitting in order of hash and name keeps the order of questions and members out of every bit.
    cells = np.ix_(np.argsort(rank), np.argsort(votes.members))
    h = np.nan_to_num(entropy(votes), nan=1.0)
    p = np.empty_like(h)
    p[cells] = _chances(
        _features(h, votes.drawn > 0)[cells],
        np.where(answers == ABSTAINED, np.nan, votes.right(answers))[cells],
        np.sort(rank) < distinct.size // 2,
        form,
    )
    cost = 10 * (1 - p) + h if form == "code" else h * (1 - p)
    return lowest(votes, np.round(cost, 9), ties)


def _features(h: Floats, present: NDArray[np.bool_]) -> Floats:
    """Stack H and RelEnt. A member with no sample counts as wholly unsure."""
    least = h.min(1, keepdims=True)
    span = (h * present).max(1, keepdims=True) - least
    relative = np.where(present, (h - least) / np.where(span > 0, span, 1), 1)
    return np.stack([h, relative], axis=-1)


def _chances(features: Floats, right: Floats, first_fold: NDArray[np.bool_], form: Form) -> Floats:
    """Predict each fold from the other. `right` is NaN where a member did not vote."""
    p = np.empty_like(right)
    rows = features.reshape(len(features), -1)
    for test in (first_fold, ~first_fold):
        if form == "paper":
            known, asked = features[~test].reshape(-1, 2), features[test].reshape(-1, 2)
            p[test] = _predict(known, right[~test].ravel(), asked).reshape(-1, right.shape[1])
        else:
            for m in range(right.shape[1]):
                p[test, m] = _predict(rows[~test], right[~test, m], rows[test])
    return p


def _predict(known: Floats, right: Floats, asked: Floats) -> Floats:
    from sklearn.linear_model import LogisticRegression  # a second to import

    voted = ~np.isnan(right)
    classes = np.unique(right[voted])
    if classes.size < 2:  # always right, always wrong, or never voted
        return np.full(len(asked), classes[0] if classes.size else 0.5)
    fit = LogisticRegression(max_iter=1000).fit(known[voted], right[voted])
    p: Floats = fit.predict_proba(asked)[:, 1]
    return p
