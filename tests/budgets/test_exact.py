from dataclasses import replace
from itertools import combinations_with_replacement, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ettc_lmms.budgets.bounds import Race, Tally
from ettc_lmms.budgets.exact import Exact
from ettc_lmms.budgets.replaying import first, under
from ettc_lmms.scoring.rules import entropy, ettc
from ettc_lmms.scoring.votes import ABSENT, ABSTAINED, Votes
from support.ensembles import ragged, seeds, votes_of

both_ties = pytest.mark.parametrize("ties", ["hash", "first"])


def stacked(choices, options, ids=None):
    count, members, _ = choices.shape
    return Votes(
        ids or tuple(f"q{q}" for q in range(count)),
        tuple("abcd"[:members]),
        choices,
        np.full(count, options),
        np.zeros(count, int),
        np.full((count, members), np.nan),
    )


def every_run(sizes, answers, options):
    """One question for each way that members with these sample counts can vote or abstain."""
    casts = [
        [
            (*cast, *[ABSENT] * (max(sizes) - size))
            for cast in product(range(-1, answers), repeat=size)
        ]
        for size in sizes
    ]
    return stacked(np.array(list(product(*casts))), options)


SMALL = [
    ((7,), 2, 2),
    ((5,), 4, 4),
    ((4, 4), 2, 2),
    ((3, 3), 3, 3),
    ((3, 3), 3, 0),
    ((2, 4), 3, 0),
    ((2, 2, 2), 3, 3),
    ((1, 2, 4), 2, 2),
    ((2, 2, 2, 2), 2, 2),
    ((0, 2, 3), 1, 1),
]


@both_ties
@pytest.mark.parametrize(("sizes", "answers", "options"), SMALL)
def test_no_answer_changes_on_any_small_run(sizes, answers, options, ties):
    votes = replace(every_run(sizes, answers, options), ties=ties)
    stopped = under(Exact(), votes)
    assert (ettc(stopped) == ettc(votes)).all()
    assert stopped.drawn.sum() < votes.drawn.sum()


@both_ties
@pytest.mark.parametrize(("sizes", "answers", "options"), SMALL)
def test_a_settled_question_has_one_answer_wherever_each_member_stops(
    sizes, answers, options, ties
):
    """This holds whatever the order of drawing, so no forecast can break it."""
    votes = replace(every_run(sizes, answers, options), ties=ties)
    full = ettc(votes)
    for counts in product(*(range(size + 1) for size in sizes)):
        seen = first(votes, np.broadcast_to(counts, votes.drawn.shape))
        vars(seen)["luck"] = votes.luck[:, : seen.counts.shape[-1]]  # hashing is the slow part
        settled = Race(seen, Tally.of(seen, votes.drawn)).settled
        assert (Exact().answers(seen, votes.drawn) == full)[settled].all()


@pytest.mark.parametrize("options", [0, 2, 3, 4])
def test_the_entropy_bounds_hold_for_every_count_of_eight_samples(options):
    casts = np.array(list(combinations_with_replacement(range(-1, options or 4), 8)))
    random = np.random.default_rng(0)
    votes = stacked(random.permuted(np.repeat(casts, 8, 0), axis=1)[:, None], options)
    for count in range(9):
        tally = Tally.of(first(votes, np.full_like(votes.drawn, count)), votes.drawn)
        voted = votes.counts.any(-1)
        assert (tally.lowest() <= entropy(votes))[voted].all()
        assert (entropy(votes) <= tally.highest()).all()


@both_ties
@given(seed=seeds, members=st.integers(1, 5), samples=st.integers(1, 16))
def test_no_answer_changes_with_abstentions_open_answers_and_uneven_members(
    seed, members, samples, ties
):
    votes = replace(ragged(seed, members=members, samples=samples), ties=ties)
    assert (ettc(under(Exact(), votes)) == ettc(votes)).all()


@both_ties
@given(seed=seeds, members=st.integers(1, 4), options=st.sampled_from([0, 2, 4]))
def test_sure_members_that_often_tie_keep_their_answers_whatever_was_not_drawn(
    seed, members, options, ties
):
    random = np.random.default_rng(seed)
    shape = (200, members, 16)
    strays = random.random(shape) < random.choice([0, 0.05, 0.4], (200, members, 1))
    choices = np.where(
        strays, random.integers(-1, options or 6, shape), random.integers(2, size=(200, members, 1))
    )
    votes = replace(stacked(choices, options), ties=ties)
    stopped = under(Exact(), votes)
    for rest in (choices, ABSTAINED, 0, 1, random.integers(-1, options or 9, shape)):
        other = np.where(stopped.choices == ABSENT, rest, choices)
        assert (ettc(replace(votes, choices=other)) == ettc(stopped)).all()


def test_members_that_agree_cost_one_full_member_and_one_sample_of_each_other():
    votes = votes_of(dict.fromkeys("abcd", [2] * 16))
    assert sorted(under(Exact(), votes).drawn[0]) == [1, 1, 1, 16]


def test_one_member_stops_at_a_majority():
    assert under(Exact(), votes_of({"a": [1] * 16})).drawn.tolist() == [[9]]


def test_a_tie_on_entropy_draws_from_the_member_that_cannot_win():
    votes = votes_of({"a": [0] * 8, "b": [1] * 8, "c": [2, 3, 1, 1, 1, 1, 1, 1]})
    stopped = under(Exact(), votes)
    assert ettc(stopped).tolist() == [1]
    assert stopped.drawn[0, 2] > 4
