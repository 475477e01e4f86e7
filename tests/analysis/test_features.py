import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ettc_lmms.analysis.features import PIVOTS, VAGUE, Picks, best_of_n, measure, pick
from support.ensembles import votes_of

pieces = st.sampled_from([*PIVOTS, *VAGUE, "WAIT", "ohm", "é", "of", " ", ", ", "\n", "“", "—"])
replies = st.lists(pieces, max_size=20).map(" ".join) | st.lists(pieces, max_size=20).map("".join)


@pytest.mark.parametrize(
    ("text", "pivots", "vague"),
    [
        ("5 ohm, says John. We await it.", 0, 0),
        ("Oh! WAIT—“actually”, **maybe**", 3, 1),
        ("wait wait wait", 3, 0),
        ("Let me double-check. It might\nbe B.", 1, 1),
        ("What? If so, mankind offers", 0, 0),
        ("oh \ud83d", 1, 0),
    ],
)
def test_phrases_are_whole_words_in_any_case(text, pivots, vague):
    assert measure(text)[2:] == (pivots, vague)


@given(replies)
def test_counts_agree_with_regular_expressions(text):
    def count(phrases):
        return sum(len(re.findall(rf"\b{p.replace(' ', '[^a-zé]')}\b", lower)) for p in phrases)

    lower = text.lower()
    words = re.findall(r"\w+", lower)
    assert measure(text) == (len(words), len(set(words)), count(PIVOTS), count(VAGUE))


def test_each_rule_picks_its_own_reply():
    texts = [
        "Wait, oh, actually maybe perhaps B",
        "maybe " * 40,
        "Wait. The left bar is plainly taller than the right one, so A.",
    ]
    assert pick("q", texts) == Picks(pivot_words=0, length=1, feature_all=2)


def test_token_counts_are_used_only_when_all_are_known():
    texts = ["one two three", "one"]
    assert pick("q", texts, [3, 9]).length == 1
    assert pick("q", texts, [None, 9]).length == 0


@given(st.lists(replies, min_size=1, max_size=6), st.data())
def test_the_order_of_replies_does_not_change_the_text_picked(texts, data):
    other = data.draw(st.permutations(texts))
    assert [texts[i] for i in pick("q", texts)] == [other[i] for i in pick("q", other)]


def test_ties_favour_no_letter():
    picked = Counter(pick(str(q), ["A", "B", "C"]).pivot_words for q in range(900))
    assert all(250 < picked[i] < 350 for i in range(3))


def test_a_pick_scores_its_replys_vote():
    votes = votes_of({"a": [0, 1, None], "b": []})
    found = best_of_n(votes, np.array([[Picks(0, 1, 2), pick("q0", [])]]))
    assert [found[rule][0, 0] for rule in Picks._fields] == [1, 0, 0]
    assert all(np.isnan(values[0, 1]) for values in found.values())
