"""Scores: the mean over questions of each question's outcome."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from ettc_lmms.errors import EttcError
from ettc_lmms.scoring.rules import RULES, ettc, member_votes
from ettc_lmms.scoring.supervised import Form, supervised_ettc
from ettc_lmms.scoring.votes import ABSTAINED, Floats, Ties, Votes

LOWER_IS_BETTER = ("abstained", "cut_off", "spent")


class Estimate(NamedTuple):
    """A score and its standard error. Either is NaN where it is undefined."""

    value: float
    stderr: float


def score(
    votes: Votes, *, ties: Ties | None = None, supervised: Form | Literal[False] = "code"
) -> dict[str, float]:
    """Return every score as a fraction.

    The keys are `ettc`, `voting`, `pooled`, `supervised`, `mean_sample`, `oracle`, `abstained`
    and `cut_off`, and for each member `sample[NAME]` and `vote[NAME]`. An undefined score is NaN.
    `supervised` chooses that score's form; False leaves it out, and fits nothing. Without
    labels there are only `abstained` and `cut_off`. A budgeted run has those two for the samples
    that it drew, the budget's answers as `ettc`, and `spent`: its share of a full run's samples.
    """
    found = outcomes(votes, ties, supervised=supervised)
    return {key: estimate(values).value for key, values in found.items()}


def outcomes(
    votes: Votes, ties: Ties | None = None, *, supervised: Form | Literal[False] = "code"
) -> dict[str, Floats]:
    """Return, for each score, what every question adds to it: 0 to 1, or NaN for nothing."""
    if ties not in (None, "hash", "first"):
        raise EttcError(f"ties must be 'hash' or 'first', not {ties!r}")
    if supervised not in ("code", "paper", False):
        raise EttcError(f"supervised must be 'code', 'paper' or False, not {supervised!r}")
    if not votes.choices.size:
        raise EttcError("there are no samples to score")
    drawn = np.where(votes.drawn > 0, votes.drawn, np.nan)
    without_labels = {
        "abstained": _over_members((votes.choices == ABSTAINED).sum(-1) / drawn),
        "cut_off": _over_members(votes.cut_off),
    }
    if votes.stops:
        without_labels["spent"] = votes.drawn.sum(1) / [votes.stops[id].full for id in votes.ids]
    if not votes.labelled:
        return without_labels
    if votes.stops:
        return {"ettc": votes.right(ettc(votes)).astype(float), **without_labels}
    sample = votes.right(votes.choices).sum(-1) / drawn
    vote = votes.right(member_votes(votes, ties))
    found = {key: votes.right(rule(votes, ties)).astype(float) for key, rule in RULES.items()}
    if supervised:
        answers = supervised_ettc(votes, ties, supervised)
        found["supervised"] = (
            np.full(len(vote), np.nan) if answers is None else votes.right(answers).astype(float)
        )
    found["mean_sample"] = _over_members(sample)
    found["oracle"] = vote.any(1).astype(float)
    found |= without_labels
    for m, member in enumerate(votes.members):
        found[f"sample[{member}]"] = sample[:, m]
        found[f"vote[{member}]"] = np.where(votes.drawn[:, m] > 0, vote[:, m], np.nan)
    return found


def estimate(values: Floats) -> Estimate:
    """Average outcomes. Questions are the unit: one question's samples are not independent."""
    known = np.sort(values[~np.isnan(values)])  # sorted, so that their order cannot matter
    value = float(known.mean()) if known.size else math.nan
    stderr = float(known.std(ddof=1)) / math.sqrt(known.size) if known.size > 1 else math.nan
    return Estimate(value, stderr)


def unweighted_mean(tasks: Sequence[Mapping[str, Estimate]]) -> dict[str, Estimate]:
    """Average the scores that all tasks have, each task weighing the same."""
    return {
        key: Estimate(
            math.fsum(task[key].value for task in tasks) / len(tasks),
            math.hypot(*(task[key].stderr for task in tasks)) / len(tasks),
        )
        for key in tasks[0]
        if all(key in task for task in tasks)
    }


def _over_members(values: Floats) -> Floats:
    known = (~np.isnan(values)).sum(1)
    mean: Floats = np.nansum(np.sort(values, axis=1), axis=1) / np.where(known, known, np.nan)
    return mean
