"""95% intervals and paired tests, for one task or for the unweighted mean over several.

The input is outcomes as `scoring.scores.outcomes` gives them: one value a question, from 0 to 1,
or NaN where the question adds nothing. Questions are the unit, since one question's samples are
not independent.
"""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist, fmean
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from ettc_lmms.scoring.scores import estimate
from ettc_lmms.scoring.votes import Floats

ALPHA = 0.05
_Z = NormalDist().inv_cdf(1 - ALPHA / 2)


class Interval(NamedTuple):
    """A score and its 95% interval. All are NaN where the score is undefined."""

    value: float
    low: float
    high: float


class Difference(NamedTuple):
    """One score minus another on the same questions, with its 95% interval.

    Attributes:
        p: The two-sided p-value for no difference.
        wins: On how many questions the first did better.
        losses: On how many the second did.
    """

    value: float
    low: float
    high: float
    p: float
    wins: int
    losses: int


def interval(*tasks: Floats) -> Interval:
    """Return the score of one task's outcomes, or the unweighted mean of several tasks' scores.

    For right-or-wrong outcomes of one task this is Wilson's interval. Shares and means over tasks
    vary less than coin flips do, so they get Wilson's interval at their effective sample size.
    """
    known = [_known(task) for task in tasks]
    if not all(task.size for task in known):
        return Interval(math.nan, math.nan, math.nan)
    value = _mean(known)
    centre, variances = _padded(known, lowest=0)
    spread = fmean(v / task.size for v, task in zip(variances, known, strict=True)) / len(known)
    pull = _Z**2 * spread / (centre * (1 - centre))  # z squared over the effective sample size
    middle = (value + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * value * (1 - value) + pull**2 / 4) / (1 + pull)
    return _around(value, middle, reach, lowest=0)


def difference(*tasks: tuple[Floats, Floats]) -> Difference:
    """Compare two rules, given the pair of their outcomes for each task: first minus second.

    Only questions that both scored count. The interval is Bonett and Price's adjusted Wald
    interval. The test is McNemar's exact one where outcomes are right or wrong and all questions
    weigh the same, and otherwise the z-test that matches the interval.
    """
    gaps = [_known(first - second) for first, second in tasks]
    if not all(task.size for task in gaps):
        return Difference(math.nan, math.nan, math.nan, math.nan, 0, 0)
    centre, variances = _padded(gaps, lowest=-1)
    sizes = [task.size + 2 * pad for task, pad in zip(gaps, _pads(gaps), strict=True)]
    stderr = math.sqrt(math.fsum(v / n for v, n in zip(variances, sizes, strict=True))) / len(gaps)
    every = np.concatenate(gaps)
    wins, losses = int((every > 0).sum()), int((every < 0).sum())
    if len(set(sizes)) == 1 and (every == np.sign(every)).all():
        p = min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))
    else:
        p = math.erfc(abs(centre) / stderr / math.sqrt(2))
    return Difference(*_around(_mean(gaps), centre, _Z * stderr, lowest=-1), p, wins, losses)


def best_member(members: Sequence[str], *tasks: Mapping[str, Floats]) -> str | None:
    """Name the member whose own vote scores highest on these tasks' outcomes.

    It is chosen in hindsight, with the gold answers, so its score is flattered: say so wherever it
    is shown. A question that a member did not answer counts against it here, so that a member
    cannot win on a few easy ones. None if no member is in every task.
    """
    scores = {
        member: fmean(np.nan_to_num(task[f"vote[{member}]"]).mean() for task in tasks)
        for member in sorted(members)
        if all(f"vote[{member}]" in task for task in tasks)
    }
    return max(scores, key=scores.__getitem__, default=None)


def _known(values: Floats) -> Floats:
    return np.sort(values[~np.isnan(values)])  # sorted, so that their order cannot matter


def _mean(tasks: Sequence[Floats]) -> float:
    return fmean(estimate(task).value for task in tasks)


def _pads(tasks: Sequence[Floats]) -> list[float]:
    """Share one made-up question among the tasks, as they share the variance of the mean."""
    total = math.fsum(1 / task.size for task in tasks)
    return [1 / task.size / total for task in tasks]


def _padded(tasks: Sequence[Floats], lowest: int) -> tuple[float, list[float]]:
    """Return the mean, and each task's variance, with a made-up question at each end of the scale.

    Without them, a few questions that happen to agree would give an interval of no width.
    """
    means, variances = [], []
    for task, pad in zip(tasks, _pads(tasks), strict=True):
        size = task.size + 2 * pad
        means.append(float(task.sum() + pad * (lowest + 1)) / size)
        variances.append(float((task**2).sum() + pad * (lowest**2 + 1)) / size - means[-1] ** 2)
    return fmean(means), variances


def _around(value: float, middle: float, reach: float, lowest: float) -> Interval:
    """Keep an interval on the scale, and its value inside it."""
    low, high = max(middle - reach, float(lowest)), min(middle + reach, 1.0)
    return Interval(value, min(low, value), max(high, value))
