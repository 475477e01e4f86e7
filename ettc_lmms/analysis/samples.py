"""Accuracy against the number of samples, averaged over random subsets of those drawn."""

from dataclasses import replace
from typing import Any

import numpy as np

from ettc_lmms.scoring.rules import RULES
from ettc_lmms.scoring.scores import outcomes
from ettc_lmms.scoring.votes import ABSENT, Floats, Votes

DRAWS = 20_000
"""Subsets for each point, over all questions: it leaves at most 0.35 points of standard error."""
MAX_ROUNDS = 100
"""Subsets for each point and question, at most."""
_CELLS = 500_000
"""Votes, or counts of them, that are scored in one pass."""


def sizes(samples: int) -> list[int]:
    """Return the points of a curve: every number to 16, then doublings, then `samples`."""
    doublings = [2**power for power in range(5, samples.bit_length())]
    return sorted({*range(1, min(samples, 16) + 1), *doublings, samples})


def accuracy_by_samples(votes: Votes, seed: int = 0) -> dict[int, dict[str, Floats]]:
    """Return, for each N, the outcomes of the label-free rules and of each member's own vote.

    A question's outcome is its mean over subsets of N of each member's samples, drawn without
    replacement. A member with fewer gives all it has. The subsets do not depend on the order of
    questions, members or samples.
    """
    *fewer, most = sizes(int(votes.drawn.max()))
    keys = [*RULES, *(f"vote[{member}]" for member in votes.members)]
    rounds = min(-(-DRAWS // len(votes.ids)), MAX_ROUNDS)
    random = np.random.default_rng(seed)
    rows, columns = (np.argsort(np.argsort(names)) for names in (votes.ids, votes.members))
    ordered = np.sort(votes.choices, axis=-1)
    totals = {size: np.zeros((len(keys), len(votes.ids))) for size in fewer}
    at_once = max(_CELLS // max(votes.counts.size, ordered.size), 1)
    for done in range(0, rounds, at_once):
        times = min(at_once, rounds - done)
        places = random.random((times, *ordered.shape))[:, rows][:, :, columns] + (
            ordered == ABSENT
        )
        shuffled = np.concatenate(np.take_along_axis(ordered[None], places.argsort(-1), -1))
        repeated = _repeated(votes, times)
        for size in fewer:
            found = outcomes(replace(repeated, choices=shuffled[..., :size]), supervised=False)
            totals[size] += [found[key].reshape(times, -1).sum(0) for key in keys]
    whole = outcomes(votes, supervised=False)
    points = {size: dict(zip(keys, total / rounds, strict=True)) for size, total in totals.items()}
    return points | {most: {key: whole[key] for key in keys}}


def _repeated(votes: Votes, times: int) -> Votes:
    """List the questions several times over, so that one pass scores several subsets."""
    names = "choices", "options", "gold", "cut_off"
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(votes, name)] * times) for name in names
    }
    return replace(votes, ids=votes.ids * times, **arrays)
