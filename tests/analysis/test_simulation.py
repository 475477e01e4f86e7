"""The paper's two theorems, as known answers."""

import itertools
from collections import Counter

import numpy as np
import pytest

from ettc_lmms.analysis.dependency import across, within
from ettc_lmms.analysis.simulation import expert_and_bloc, one_member
from ettc_lmms.errors import EttcError
from ettc_lmms.scoring.scores import score

COUPLINGS = [0, 0.25, 0.5, 0.75, 1]


def independent_vote(accuracies, options=4):
    """A(0), by listing every way that the voters can vote. Option 0 is right."""
    total = 0.0
    for cast in itertools.product(range(options), repeat=len(accuracies)):
        chances = [
            p if v == 0 else (1 - p) / (options - 1) for v, p in zip(cast, accuracies, strict=True)
        ]
        counts = Counter(cast)
        leaders = [v for v, count in counts.items() if count == max(counts.values())]
        total += np.prod(chances) * (0 in leaders) / len(leaders)
    return total


def test_theorem_1_voting_gains_less_as_samples_grow_alike():
    found = [within(one_member(c, 0.55, questions=30_000, samples=6), 0) for c in COUPLINGS]
    nmi, correlation, gain = np.array(found).T
    assert correlation == pytest.approx(COUPLINGS, abs=0.012)
    assert gain == pytest.approx(
        (1 - np.array(COUPLINGS)) * (independent_vote([0.55] * 6) - 0.55), abs=0.008
    )
    assert (np.diff(nmi) > 0).all()
    assert (nmi[-1], gain[-1]) == pytest.approx((1, 0))


def test_theorem_1_many_independent_samples_are_nearly_always_right():
    assert score(one_member(0, 0.4, questions=500, samples=400))["voting"] > 0.99


@pytest.mark.parametrize("coupling", COUPLINGS)
def test_theorem_2_voting_sinks_to_the_bloc_while_ettc_keeps_the_expert(coupling):
    votes = expert_and_bloc(coupling, expert=0.75, bloc=0.6, others=4, questions=30_000)
    scores, free = score(votes, supervised=False), independent_vote([0.75] + [0.6] * 4)
    assert scores["ettc"] == scores["vote[expert]"] == pytest.approx(0.75, abs=0.01)
    assert scores["voting"] == pytest.approx(coupling * 0.6 + (1 - coupling) * free, abs=0.01)
    threshold = (free - 0.75) / (free - 0.6)
    assert 0.3 < threshold < 0.45
    assert (scores["ettc"] > scores["voting"]) == (coupling > threshold)
    assert across(votes.of_members([1, 2, 3, 4])).correlation == pytest.approx(coupling, abs=0.012)


def test_an_impossible_setting_is_refused():
    with pytest.raises(EttcError, match="got coupling 2"):
        one_member(2, 0.5)
