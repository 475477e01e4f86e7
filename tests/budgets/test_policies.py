"""What holds for every budget."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ettc_lmms.budgets.adaptive import Adaptive
from ettc_lmms.budgets.exact import Exact
from ettc_lmms.budgets.replaying import first, under
from ettc_lmms.scoring.rules import ettc
from ettc_lmms.scoring.votes import ABSENT, ABSTAINED, Ballot, Votes
from support.ensembles import by_id, ragged, seeds, votes_of

budgets = st.sampled_from([Exact(), Adaptive(), Adaptive(0.3), Adaptive(0.002)])
ensembles = st.builds(ragged, seeds, members=st.integers(1, 4), samples=st.integers(1, 12))


@given(budgets, ensembles)
def test_each_round_only_adds_samples_and_never_past_the_full_run(budget, votes):
    seen = first(votes, 0 * votes.drawn)
    for turn in range(budget.rounds):
        wanted = budget.wanted(turn, seen, votes.drawn)
        assert (seen.drawn <= wanted).all() and (wanted <= votes.drawn).all()
        seen = first(votes, wanted)


@given(budgets, ensembles, seeds)
def test_the_order_of_members_and_questions_and_the_labels_change_nothing(budget, votes, seed):
    random = np.random.default_rng(seed)
    rows, members = random.permutation(len(votes.ids)), random.permutation(len(votes.members))
    other = replace(
        votes,
        ids=tuple(votes.ids[row] for row in rows),
        choices=votes.choices[rows],
        options=votes.options[rows],
        gold=votes.gold + 1,
    ).of_members(members)
    one, two = under(budget, votes), under(budget, other)
    assert (one.drawn[rows][:, members] == two.drawn).all()
    assert (by_id(one, ettc(one)) == by_id(two, ettc(two))).all()


@given(budgets, seeds)
def test_samples_that_were_not_drawn_change_nothing_even_by_renumbering_open_answers(budget, seed):
    casts = np.random.default_rng(seed).choice(list("bbbddf"), (30, 3, 6))

    def run(casts):
        rows = [dict(zip("xyz", row.tolist(), strict=True)) for row in casts]
        stopped = under(
            budget, Votes.collect(Ballot.open(str(q), "b", r) for q, r in enumerate(rows))
        )
        return stopped, [np.unique(r)[a] for r, a in zip(casts, ettc(stopped), strict=True)]

    stopped, answers = run(casts)
    again, others = run(np.where(stopped.choices == ABSENT, "a", casts))
    assert (stopped.drawn == again.drawn).all()
    assert answers == others


@given(budgets, ensembles)
def test_an_answer_is_one_that_was_drawn(budget, votes):
    stopped = under(budget, votes)
    for answer, counts in zip(ettc(stopped), stopped.counts.sum(1), strict=True):
        assert counts[answer] > 0 if counts.any() else answer == ABSTAINED


def sure_and_unsure(questions=200):
    random = np.random.default_rng(0)

    def cast(skill):
        return np.where(random.random(16) < skill, 0, random.integers(4, size=16)).tolist()

    skills = {"guess": 0, "sure": 0.95, "fair": 0.8, "weak": 0.3}
    return votes_of(*({m: cast(s) for m, s in skills.items()} for _ in range(questions)))


def test_adaptive_learns_whom_to_ask():
    stopped = under(Adaptive(), sure_and_unsure())
    guess, sure, fair, weak = stopped.drawn.sum(0)
    assert sure >= fair > 3 * max(guess, weak)
    assert stopped.drawn.sum() < 200 * 64 / 10
    assert (ettc(stopped) == 0).mean() > 0.98


def test_a_lower_risk_draws_more_and_ends_at_the_full_run():
    votes = sure_and_unsure(50)
    runs = [under(Adaptive(risk), votes) for risk in (0.3, 0.05, 0.005, 1e-12)]
    costs = [run.drawn.sum() for run in runs]
    assert costs == sorted(set(costs)) and costs[-1] == votes.drawn.sum()
    assert (ettc(runs[-1]) == ettc(votes)).all()


@pytest.mark.parametrize("budget", [Exact(), Adaptive()])
def test_a_member_that_never_answers_is_not_followed(budget):
    votes = votes_of(*[{"dead": [None] * 16, "live": [3] * 16}] * 40)
    assert (ettc(under(budget, votes)) == 3).all()


def test_adaptive_favours_no_letter_in_a_tie():
    stopped = under(Adaptive(), votes_of(*[{"a": [0, 1] * 16}] * 400))
    assert (stopped.drawn == 20).all()
    assert 0.4 < ettc(stopped).mean() < 0.6
