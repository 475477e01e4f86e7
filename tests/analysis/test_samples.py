import numpy as np
import pytest
from hypothesis import given, settings

from ettc_lmms.analysis.samples import accuracy_by_samples, sizes
from ettc_lmms.scoring.scores import outcomes
from support.ensembles import by_id, ragged, seeds, shuffled, votes_of


def test_points_thin_out_past_sixteen():
    assert sizes(1) == [1]
    assert sizes(16) == list(range(1, 17))
    assert sizes(160)[15:] == [16, 32, 64, 128, 160]


def test_subsets_are_random_not_the_first_samples():
    found = accuracy_by_samples(votes_of(*[{"a": [1, 1, 0, 0, 0]}] * 400))
    # Of the ten triples, seven hold two or more of the three right samples.
    expected = {1: 0.6, 3: 0.7, 5: 1}
    assert {n: found[n]["ettc"].mean() for n in expected} == pytest.approx(expected, abs=0.012)


def test_the_last_point_is_the_score():
    votes = ragged(0)
    for key, values in accuracy_by_samples(votes)[5].items():
        np.testing.assert_array_equal(values, outcomes(votes, supervised=False)[key])


def test_a_member_with_fewer_samples_gives_all_it_has():
    found = accuracy_by_samples(votes_of({"long": [1] * 4, "short": [0]}))
    assert [found[n]["vote[short]"][0] for n in found] == [1, 1, 1, 1]


@settings(max_examples=5)
@given(seeds)
def test_order_changes_nothing(seed):
    votes = ragged(seed, samples=3)
    other = shuffled(votes, seed)
    first, second = accuracy_by_samples(votes), accuracy_by_samples(other)
    for n, found in first.items():
        for key, values in found.items():
            np.testing.assert_array_equal(by_id(votes, values), by_id(other, second[n][key]))


def test_the_curve_does_not_depend_on_how_many_subsets_share_a_pass(monkeypatch):
    votes = ragged(3, members=3, samples=5)
    together = accuracy_by_samples(votes)
    monkeypatch.setattr("ettc_lmms.analysis.samples._CELLS", 1)
    np.testing.assert_equal(accuracy_by_samples(votes), together)
