import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ettc_lmms import EttcError, Votes, score
from ettc_lmms.scoring import rules
from ettc_lmms.scoring.votes import ABSTAINED, Ballot


def question(*members, id="q", options=4, gold=0):
    """Members are strings of letters, with - for an abstention."""
    cast = [[None if vote == "-" else ord(vote) - ord("A") for vote in each] for each in members]
    return Ballot(id, options, gold, {f"m{m}": each for m, each in enumerate(cast)})


def answer(rule, *members, ties="hash"):
    (chosen,) = rule(Votes.collect([question(*members)]), ties)
    return "-" if chosen == ABSTAINED else chr(ord("A") + chosen)


@st.composite
def ballots(draw, members=None):
    count = members or draw(st.integers(1, 4))
    rows = []
    for q in range(draw(st.integers(1, 8))):
        options = draw(st.integers(2, 5))
        cast = st.lists(st.none() | st.integers(0, options - 1), min_size=1, max_size=6)
        votes = {f"m{m}": draw(cast) for m in range(count)}
        rows.append(Ballot(f"q{q}", options, draw(st.integers(0, options - 1)), votes))
    return rows


def test_the_rules_differ_as_defined():
    members = "AAAAAA", "BBBCCD", "BBBCCD", "CCCCDD"
    assert [answer(rule, *members) for rule in rules.RULES.values()] == ["A", "B", "C"]


@pytest.mark.parametrize(
    ("samples", "shares"),
    [("AAAA", [1]), ("AABB", [0.5, 0.5]), ("A" + "-" * 15, [4.75 / 16, *[3.75 / 16] * 3])],
)
def test_entropy_spreads_abstentions_over_the_options(samples, shares):
    expected = -sum(p * math.log(p, 4) for p in shares)
    assert rules.entropy(Votes.collect([question(samples)]))[0, 0] == pytest.approx(expected)


def test_on_an_open_question_each_abstention_is_its_own_answer_and_cannot_win():
    votes = Votes.collect([Ballot.open("q", "7", {"m": ["7", None, None, None]})])
    assert rules.entropy(votes)[0, 0] == 1
    assert score(votes)["ettc"] == 1


def test_a_member_with_no_vote_is_never_selected():
    assert answer(rules.ettc, "----", "ABCD") != "-"
    assert [answer(rule, "--", "--") for rule in rules.RULES.values()] == ["-"] * 3


def test_members_tied_on_entropy_are_settled_by_the_pooled_vote_among_their_answers():
    assert answer(rules.ettc, "AAAA", "BBBB", "CCCB", "CCCD") == "B"


def test_different_counts_with_equal_entropy_tie_exactly():
    votes = Votes.collect([question("AAAABBBBCCCCDDDD", "AAAAAAAABBCCDDEE", options=5)])
    assert len(set(rules.entropy(votes)[0])) == 1


def test_the_authors_rule_takes_the_first_listed():
    for rule in rules.RULES.values():
        assert answer(rule, "CC", "AA", ties="first") == "C"
        assert answer(rule, "-DB", ties="first") == "D"


@pytest.mark.parametrize("rule", rules.RULES.values())
def test_ties_favour_no_letter(rule):
    votes = Votes.collect(question("A", "B", "C", "D", id=str(q)) for q in range(4000))
    assert np.bincount(rule(votes)) == pytest.approx([1000] * 4, abs=90)


@given(ballots(), st.randoms(use_true_random=False))
def test_no_score_depends_on_the_order_of_members_samples_or_questions(rows, chance):
    def shuffled(items):
        return chance.sample(list(items), len(items))

    mixed = [
        row._replace(votes={name: shuffled(cast) for name, cast in shuffled(row.votes.items())})
        for row in shuffled(rows)
    ]
    np.testing.assert_equal(score(Votes.collect(mixed)), score(Votes.collect(rows)))


@given(ballots(members=1), st.sampled_from(["hash", "first"]))
def test_with_one_member_every_rule_is_that_members_vote(rows, ties):
    votes = Votes.collect(rows)
    for rule in rules.RULES.values():
        assert (rule(votes, ties) == rules.member_votes(votes, ties)[:, 0]).all()


@given(ballots())
def test_a_questions_answer_does_not_depend_on_the_other_questions(rows):
    for rule in rules.RULES.values():
        assert list(rule(Votes.collect(rows))) == [rule(Votes.collect([row]))[0] for row in rows]


@given(ballots())
def test_ettc_gives_a_most_frequent_answer_of_a_member_with_the_lowest_entropy(rows):
    for row, chosen in zip(rows, rules.ettc(Votes.collect(rows)), strict=True):
        entropies = {}
        for cast in row.votes.values():
            tally = Counter(cast)
            spread = tally.pop(None, 0) / row.options
            shares = [(tally[k] + spread) / len(cast) for k in range(row.options)]
            nats = -sum(p * math.log(p) for p in shares if p)
            for option in (k for k in tally if tally[k] == max(tally.values())):
                entropies[option] = min(nats, entropies.get(option, math.inf))
        entropies = entropies or {ABSTAINED: 0}
        assert entropies[chosen] == pytest.approx(min(entropies.values()))


@given(ballots())
def test_no_selection_rule_beats_the_oracle(rows):
    scores = score(Votes.collect(rows))
    chosen = [value for key, value in scores.items() if key.startswith(("ettc", "vot"))]
    assert max(chosen) <= scores["oracle"]


def test_nothing_to_score_is_an_error():
    with pytest.raises(EttcError, match="no samples"):
        score(Votes.collect([]))
