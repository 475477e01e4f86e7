import math

import numpy as np
import pytest

from ettc_lmms.analysis import breakdowns
from ettc_lmms.scoring.scores import outcomes
from support.ensembles import ragged, shuffled, votes_of


def test_categories_split_the_questions_that_have_one():
    found = breakdowns.by_category({"ettc": np.array([1.0, 0, 1, 0])}, ["b", "a", None, "b"])
    assert [(k, list(v["ettc"])) for k, v in found.items()] == [("a", [0]), ("b", [1, 0])]


def test_unanimous_votes_have_their_own_entropy_bin():
    rows = [[0] * 4, [1] * 4, [0, 0, 0, 1], [None] * 4, []]
    found = breakdowns.by_entropy(votes_of(*({"a": cast} for cast in rows)))
    assert [list(each) for each in found["a"]] == [[1, 0], [], [], [1], [], [0]]


def test_every_subset_of_two_or_more_is_scored_on_its_own_members():
    votes = votes_of({"a": [1, 1, 1], "b": [0, 0, 1], "c": [1, 2, 3]})
    found = {members: each["ettc"][0] for members, each in breakdowns.by_members(votes)}
    assert found == {("a", "b"): 0, ("a", "c"): 0, ("b", "c"): 1, ("a", "b", "c"): 0}
    assert [breakdowns.without(votes, member)["ettc"][0] for member in "abc"] == [1, 0, 0]


@pytest.mark.parametrize(
    ("members", "sizes"),
    [(1, []), (2, [2]), (8, [2, 3, 4, 5, 6, 7, 8]), (19, [2, 18, 19]), (300, [300])],
)
def test_large_ensembles_are_capped(members, sizes):
    assert breakdowns.subset_sizes(members) == sizes
    assert sum(math.comb(members, size) for size in sizes) <= breakdowns.MAX_SUBSETS


def test_prompts_are_paired_by_question_and_member():
    thought = ragged(0, questions=30)
    direct = shuffled(ragged(0, questions=20).of_members([0, 2]), seed=1)
    pairs = breakdowns.by_prompt(thought, direct)
    assert "vote[m1]" not in pairs
    for first, second in pairs.values():
        np.testing.assert_array_equal(first, second)
    assert pairs["ettc"][0].sum() == outcomes(direct)["ettc"].sum()


def test_prompts_with_nothing_in_common_give_nothing():
    assert breakdowns.by_prompt(votes_of({"a": [0]}), votes_of({"b": [0]})) == {}
