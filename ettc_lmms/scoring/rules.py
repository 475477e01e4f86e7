"""Rules that turn votes into one answer a question, or ABSTAINED where nobody voted.

By default no answer depends on the order of members or samples, and no letter is favoured: ties
fall to a hash of the question and the answer. `ties="first"` is the rule of the paper's code, in
which the first listed wins. Without `ties`, a rule follows `votes.ties`.
"""

from typing import Protocol

import numpy as np

from ettc_lmms.errors import EttcError
from ettc_lmms.scoring.votes import ABSTAINED, Floats, Ints, Ties, Votes


class Rule(Protocol):
    """From votes to answers of shape (questions,)."""

    def __call__(self, votes: Votes, ties: Ties | None = None) -> Ints:
        """Answer every question."""


def member_votes(votes: Votes, ties: Ties | None = None) -> Ints:
    """Return each member's most frequent answer, of shape (questions, members)."""
    require_full(votes)
    return _most_frequent(votes.counts, votes.choices, votes.luck[:, None], ties or votes.ties)


def entropy(votes: Votes) -> Floats:
    """Return each member's normalised entropy, of shape (questions, members).

    An abstention is spread evenly over the K options, and the entropy is divided by ln K. On an
    open question each abstention is an answer of its own, and the divisor is ln N. A member with
    no sample has NaN.
    """
    require_full(votes)
    return entropy_of(votes.counts, votes.drawn, votes.options[:, None])


def entropy_of(counts: Ints | Floats, samples: Ints, options: Ints) -> Floats:
    """Return `entropy` from tallies, which may be fractions. The other samples abstained."""
    drawn = np.maximum(samples, 1)
    abstained = samples - counts.sum(-1)
    is_option = np.arange(counts.shape[-1]) < options[..., None]
    spread = is_option * (abstained / np.maximum(options, 1))[..., None]
    # Sorting and rounding make equal entropies tie exactly.
    p = np.sort((counts + spread) / drawn[..., None], axis=-1)
    nats = -(p * np.log(np.where(p > 0, p, 1))).sum(-1)
    nats += (options == 0) * abstained / drawn * np.log(drawn)
    ceiling = np.log(np.maximum(np.where(options > 0, options, drawn), 2))
    return np.where(samples > 0, np.round(nats / ceiling, 12) + 0.0, np.nan)


def voting(votes: Votes, ties: Ties | None = None) -> Ints:
    """Take the majority of the members' own majorities."""
    answers = member_votes(votes, ties)
    return _most_frequent(_one_hot(answers, votes).sum(1), answers, votes.luck, ties or votes.ties)


def pooled(votes: Votes, ties: Ties | None = None) -> Ints:
    """Take one majority over all members' samples."""
    require_full(votes)
    samples = votes.choices.reshape(len(votes.ids), -1)
    return _most_frequent(votes.counts.sum(1), samples, votes.luck, ties or votes.ties)


def ettc(votes: Votes, ties: Ties | None = None) -> Ints:
    """Take the answer of the member with the lowest entropy, or under a budget the budget's."""
    if votes.stops:
        return np.array([votes.stops[id].answer for id in votes.ids])
    return lowest(votes, entropy(votes), ties)


def lowest(votes: Votes, cost: Floats, ties: Ties | None = None) -> Ints:
    """Take the answer of the member with the lowest cost, of shape (questions, members).

    A member with no vote is never taken. Among tied members' answers the pooled vote decides.
    """
    ties = ties or votes.ties
    answers = member_votes(votes, ties)
    cost = np.where(answers == ABSTAINED, np.inf, cost)
    tied = cost == cost.min(1, keepdims=True)
    if ties == "first":
        first: Ints = answers[np.arange(len(answers)), tied.argmax(1)]
        return first
    candidates = np.where(tied, answers, ABSTAINED)
    support = votes.counts.sum(1) * _one_hot(candidates, votes).any(1)
    return _most_frequent(support, candidates, votes.luck, ties)


RULES: dict[str, Rule] = {"ettc": ettc, "voting": voting, "pooled": pooled}
"""The rules that need no labels."""


def require_full(votes: Votes) -> None:
    """Refuse votes that a budget stopped."""
    if votes.stops:
        raise EttcError(
            "a budget stopped these samples, so they support only its own ETTC answers; run again "
            "without budget=, which draws only the samples that the store lacks"
        )


def _one_hot(answers: Ints, votes: Votes) -> Ints:
    hot: Ints = (answers[..., None] == np.arange(votes.counts.shape[-1])).astype(np.int16)
    return hot


def _most_frequent(counts: Ints, listed: Ints, luck: Floats, ties: Ties) -> Ints:
    """Pick along the last axis of `counts`, which tallies the answers in `listed`."""
    if ties == "first":
        support = np.take_along_axis(counts, np.maximum(listed, 0), -1) * (listed >= 0)
        winner = np.take_along_axis(listed, support.argmax(-1)[..., None], -1)[..., 0]
    else:
        winner = (counts + luck).argmax(-1)
    return np.where(counts.any(-1), winner, ABSTAINED)
