import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from sklearn.metrics import normalized_mutual_info_score

from ettc_lmms.analysis.dependency import across, correlation, curve, nmi, within
from ettc_lmms.scoring.scores import score
from ettc_lmms.scoring.votes import ABSENT
from support.ensembles import ragged, seeds, shuffled, votes_of


@given(seeds)
def test_nmi_agrees_with_scikit_learn(seed):
    columns = np.random.default_rng(seed).integers(ABSENT, 4, (60, 4))
    columns[:25, 1] = columns[:25, 0]
    pairs = [
        normalized_mutual_info_score(*pair[(pair != ABSENT).all(1)].T, average_method="min")
        for pair in (columns[:, both] for both in itertools.combinations(range(4), 2))
    ]
    assert nmi(columns) == pytest.approx(np.mean(pairs))


@given(seeds)
def test_correlation_is_the_papers_formula(seed):
    columns = np.random.default_rng(seed).integers(2, size=(40, 4))
    z = columns == 0
    p = z.mean()
    pairs = [((a & b).mean() - p**2) / (p * (1 - p)) for a, b in itertools.combinations(z.T, 2)]
    assert correlation(columns, np.zeros(40, int)) == pytest.approx(np.mean(pairs))


@pytest.mark.parametrize("cast", [[0, 0], [1, 1], [None, None], [0]])
def test_constant_or_single_columns_are_undefined_not_zero(cast):
    found = within(votes_of(*[{"a": cast}] * 5), 0)
    assert math.isnan(found.nmi)
    assert math.isnan(found.correlation)
    assert found.gain == 0


def test_a_constant_column_does_not_drag_the_mean_to_zero():
    assert nmi(np.array([[0, 0, 2], [1, 1, 2]])) == pytest.approx(1)


def test_open_answers_have_a_correlation_but_no_nmi():
    found = within(votes_of({"a": [0, 0]}, {"a": [1, 1]}, options=0), 0)
    assert math.isnan(found.nmi)
    assert found.correlation == 1


def test_a_member_with_no_samples_is_undefined():
    votes = votes_of({"a": [0, 1], "b": []}, {"a": [1, 1]})
    assert all(map(math.isnan, within(votes, 1)))
    assert curve(votes, 1) == {}


@given(seeds)
def test_gain_is_vote_less_sample_accuracy(seed):
    votes = ragged(seed)
    scores = score(votes, supervised=False)
    assert within(votes, 1).gain == pytest.approx(scores["vote[m1]"] - scores["sample[m1]"])


@given(seeds)
def test_across_members_ignores_order(seed):
    votes = ragged(seed)
    assert across(shuffled(votes, seed)) == pytest.approx(across(votes), nan_ok=True)


def test_curves_run_from_two_samples_to_all():
    votes = ragged(0)
    assert list(curve(votes, 0)) == list(curve(votes)) == [2, 3, 4, 5]
    assert curve(votes, 0)[5] == within(votes, 0)
    assert curve(votes)[5] == across(votes)
