from types import SimpleNamespace

import numpy as np

from ettc_lmms.report.verdict import judge
from ettc_lmms.tables.results import Group
from support.ensembles import votes_of


def verdict(members="ab", samples=2, **right):
    """Judge 100 questions, of which each rule gets the first so many right."""
    right = {"mean_sample": 40, "vote[a]": 45, "vote[b]": 55} | right
    found = {key: (np.arange(100) < count).astype(float) for key, count in right.items()}
    experiment = SimpleNamespace(votes=votes_of(dict.fromkeys(members, [0] * samples)))
    return judge(Group("Task", [experiment], [found]))


def test_a_clear_win():
    found = verdict(ettc=70, voting=50, pooled=52)
    assert found.headline == (
        "ETTC won with 70.00%, 18.00 points ahead of pooled voting. That is more than noise."
    )
    assert [each.lean for each in found.findings] == ["ahead"] * 3


def test_a_lead_must_survive_having_been_picked():
    found = verdict(ettc=56, voting=50, pooled=50)  # p is 0.031 for one pair, of three
    assert found.headline.endswith("That is within noise.")
    assert "p = 0.094" in found.reason
    assert found.findings[0].lean == "ahead"


def test_it_says_so_when_ettc_loses():
    found = verdict(ettc=40, voting=60, pooled=59)
    assert found.headline.startswith("Voting scored highest, 60.00%, 1.00 points ahead of pooled")
    assert "leads ETTC (p < 0.001) by more than noise, and pooled" in found.reason
    against_voting, against_best, _ = found.findings
    assert (against_voting.points, against_voting.lean) == ("-20.00", "behind")
    assert "It is b, whose own vote scores 55.00%: chosen in hindsight" in against_best.detail


def test_ties_have_no_winner():
    assert verdict(ettc=50, voting=50, pooled=50).headline == "No rule won: all score 50.00%."
    assert verdict(ettc=50, voting=48, pooled=50).headline.startswith("ETTC and pooled voting tie")


def test_a_supervised_winner_is_said_to_use_gold():
    assert "gold answers" in verdict(ettc=50, voting=50, pooled=50, supervised=70).reason


def test_one_member_is_judged_against_its_single_samples():
    same = {"ettc": 50, "voting": 50, "pooled": 50}
    assert verdict("a", **same).headline.startswith("Voting scores 50.00% against 40.00%")
    assert verdict("a", samples=1, **same).headline == "One sample a question scores 50.00%."
