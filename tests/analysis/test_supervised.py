import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

from ettc_lmms.errors import EttcError
from ettc_lmms.scoring.rules import ettc
from ettc_lmms.scoring.scores import score
from ettc_lmms.scoring.supervised import MIN_QUESTIONS, supervised_ettc
from support.ensembles import by_id, ragged, seeds, shuffled, votes_of

FORMS = ["code", "paper"]
BLUFFER = {"bluffer": [1, 1, 1, 1], "sound": [0, 0, 0, 2]}


def test_it_learns_to_pass_over_a_member_that_is_sure_and_wrong():
    votes = votes_of(*[BLUFFER] * 40)  # each member has one class only
    assert (score(votes)["ettc"], score(votes)["supervised"]) == (0, 1)


def test_the_papers_form_always_takes_a_unanimous_member():
    assert score(votes_of(*[BLUFFER] * 40), supervised="paper")["supervised"] == 0


def test_it_learns_when_each_member_can_be_trusted():
    # "odd" is right exactly when it wavers, and the other member only when it does not.
    rows = [{"odd": [0, 0, 1, 2], "plain": [3] * 4}, {"odd": [1] * 4, "plain": [0, 0, 0, 2]}]
    found = score(votes_of(*rows * 50))
    assert (found["ettc"], found["supervised"]) == (0, 1)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(3))
def test_no_answer_depends_on_its_own_gold(form, seed):
    votes = ragged(seed, questions=12)
    answers = supervised_ettc(votes, form=form)
    moved = False
    for q in range(12):
        changed = replace(votes, gold=np.where(np.arange(12) == q, 1, votes.gold))
        again = supervised_ettc(changed, form=form)
        assert again[q] == answers[q]
        moved |= bool((again != answers).any())
    assert moved or form == "paper"  # the gold does reach other questions' answers


@settings(max_examples=15)
@given(seeds)
def test_order_changes_nothing(seed):
    votes = ragged(seed)
    other = shuffled(votes, seed)
    for form in FORMS:
        first, second = (by_id(v, supervised_ettc(v, form=form)) for v in (votes, other))
        np.testing.assert_array_equal(first, second)


def test_too_few_questions_leave_it_undefined():
    assert math.isnan(score(votes_of(*[BLUFFER] * (MIN_QUESTIONS - 1)))["supervised"])
    assert score(votes_of(*[BLUFFER] * MIN_QUESTIONS))["supervised"] == 1


def test_one_member_gives_its_own_vote():
    votes = ragged(0, questions=3, members=1)
    np.testing.assert_array_equal(supervised_ettc(votes), ettc(votes))


@pytest.mark.parametrize("form", FORMS)
def test_a_member_that_never_votes_is_never_taken(form):
    votes = votes_of(*[{"mute": [None], "absent": [], "wrong": [1]}] * 12)
    assert (supervised_ettc(votes, form=form) == 1).all()


def test_it_can_be_left_out_but_not_misnamed():
    votes = votes_of(BLUFFER)
    assert "supervised" not in score(votes, supervised=False)
    with pytest.raises(EttcError, match="'code', 'paper' or False, not 'authors'"):
        score(votes, supervised="authors")
