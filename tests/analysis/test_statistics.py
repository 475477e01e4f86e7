import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ettc_lmms.analysis.statistics import best_member, difference, interval

shares = st.lists(st.sampled_from([0, 0.25, 1 / 3, 1]), min_size=1, max_size=30).map(np.array)


def flips(right, total):
    return (np.arange(total) < right).astype(float)


@pytest.mark.parametrize(("right", "total"), [(0, 1), (0, 8), (3, 12), (30, 30), (409, 540)])
def test_right_or_wrong_outcomes_get_wilsons_interval(right, total):
    wilson = stats.binomtest(right, total).proportion_ci(method="wilson")
    assert interval(flips(right, total)) == pytest.approx((right / total, *wilson))


@pytest.mark.parametrize(("wins", "losses"), [(5, 0), (6, 0), (3, 9), (40, 40), (70, 45)])
def test_right_or_wrong_pairs_get_mcnemars_exact_test(wins, losses):
    found = difference((flips(wins, 200), flips(losses, 200)[::-1]))
    assert found.p == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)
    assert found.value == pytest.approx((wins - losses) / 200)
    assert (found.wins, found.losses) == (wins, losses)


def test_rules_that_always_agree_are_not_proved_equal():
    found = difference((flips(5, 10), flips(5, 10)))
    assert found.low < found.value == 0 < found.high
    assert found.p == 1


def test_undefined_stays_undefined():
    unknown = np.full(3, np.nan)
    assert all(map(math.isnan, interval(flips(1, 3), unknown)))
    assert all(map(math.isnan, difference((flips(1, 3), unknown))[:4]))


def test_a_question_without_an_outcome_is_left_out():
    gappy = np.array([1, np.nan, 0])
    assert interval(gappy) == interval(flips(1, 2))
    assert difference((gappy, np.array([0.0, 1, 0]))) == difference((flips(1, 2), flips(0, 2)))


def test_tasks_weigh_the_same_whatever_their_size():
    assert interval(flips(10, 10), flips(0, 1000)).value == 0.5
    assert difference((flips(10, 10), flips(0, 10)), (flips(0, 99), flips(0, 99))).value == 0.5


@given(st.lists(shares, min_size=1, max_size=3))
def test_an_interval_holds_its_score_and_has_width(tasks):
    found = interval(*tasks)
    assert 0 <= found.low <= found.value <= found.high <= 1
    assert found.low < found.high
    assert interval(*(task[::-1] for task in reversed(tasks))) == found


@given(st.lists(shares, min_size=1, max_size=3))
def test_swapping_the_rules_mirrors_the_difference(tasks):
    ahead = difference(*((task, task**2) for task in tasks))
    behind = difference(*((task**2, task) for task in tasks))
    assert -1 <= ahead.low <= ahead.value <= ahead.high <= 1
    assert behind[:4] == pytest.approx((-ahead.value, -ahead.high, -ahead.low, ahead.p))


@pytest.mark.parametrize("sizes", [[30], [540], [20, 50, 300]])
@pytest.mark.parametrize("accuracy", [0.05, 0.6])
@pytest.mark.parametrize("samples", [1, 16])
def test_intervals_cover_about_95_percent(sizes, accuracy, samples):
    random = np.random.default_rng(0)

    def task(size):  # questions differ in difficulty, which ties their samples together
        return random.binomial(samples, random.beta(accuracy, 1 - accuracy, size)) / samples

    found = [interval(*map(task, sizes)) for _ in range(3000)]
    assert 0.93 <= np.mean([each.low <= accuracy <= each.high for each in found]) <= 0.995


@pytest.mark.parametrize("sizes", [[30], [540], [20, 50, 300]])
@pytest.mark.parametrize("lead", [0, 0.08])
def test_differences_cover_about_95_percent_and_rarely_cry_wolf(sizes, lead):
    random = np.random.default_rng(0)

    def pair(size):
        gap = random.choice([1, -1, 0], size, p=[0.1 + lead, 0.1, 0.8 - lead])
        return (gap > 0).astype(float), (gap < 0).astype(float)

    found = [difference(*map(pair, sizes)) for _ in range(3000)]
    assert 0.93 <= np.mean([each.low <= lead <= each.high for each in found]) <= 0.99
    assert lead or np.mean([each.p < 0.05 for each in found]) <= 0.06


def test_the_best_member_cannot_win_on_a_few_questions():
    found = {"vote[few]": np.array([1, np.nan, np.nan]), "vote[all]": flips(2, 3)}
    assert best_member(["few", "all"], found) == "all"
    assert best_member(["few", "all"], found, {"vote[few]": flips(1, 2)}) == "few"
    assert best_member(["few", "all"], found, {}) is None


def test_equally_good_members_are_settled_by_name():
    found = {"vote[a]": flips(1, 2), "vote[b]": flips(1, 2)}
    assert best_member(["b", "a"], found) == best_member(["a", "b"], found) == "a"
