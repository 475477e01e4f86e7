from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ettc_lmms.open_answers import group, values

CLASSES = [
    ["0.5", "1/2", r"\frac12", r"\dfrac{2}{4}", ".50", "½", "x = 0.5", "5e-1"],
    ["1.5", "1 1/2", r"1\frac{1}{2}", "3/2"],
    ["√8", r"2\sqrt{2}", r"2\sqrt2 \text{ cm}", "sqrt(8)", "2^{1.5}"],
    ["2.83"],
    ["30", "30°", r"30^\circ", "30 degrees", "$30.00"],
    ["3", "three", "Three"],
    ["1000", "1,000", "10^3"],
    ["1+x", "x + 1"],
    ["y+1"],
    ["Paris", "paris."],
    ["1234567890123456789"],
    ["1234567890123456788"],
    ["1/2/2020"],
    ["2/4/2020"],
]
ANSWERS = [answer for each in CLASSES for answer in each]


def test_each_class_becomes_its_shortest_answer():
    expected = [min(each, key=lambda a: (len(a), a)) for each in CLASSES for _ in each]
    assert group([None, *ANSWERS]) == [None, *expected]


@given(st.lists(st.sampled_from([None, *ANSWERS]), max_size=12), st.randoms())
def test_order_does_not_matter_and_grouping_twice_changes_nothing(answers, random):
    shuffled = random.sample(answers, len(answers))
    grouped = group(answers)
    assert dict(zip(shuffled, group(shuffled), strict=True)) == dict(
        zip(answers, grouped, strict=True)
    )
    assert group(grouped) == grouped


@given(*[st.integers(1, 50)] * 4)
def test_fractions_are_one_answer_exactly_when_equal(a, b, c, d):
    first, second = group([f"{a}/{b}", rf"\frac{{{c}}}{{{d}}}"])
    assert (first == second) == (Fraction(a, b) == Fraction(c, d))


def test_an_endless_formula_is_its_own_answer_off_the_main_thread():
    endless = "9^{9^{9^{9}}}"
    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(group, [[endless, "1"], [r"\sqrt{49}", "7"]]))
    assert found == [[endless, "1"], ["7", "7"]]
    assert group([r"\sqrt{81}", "9"]) == ["9", "9"]


@pytest.mark.parametrize("text", ["__import__('os').getpid()*1", "exit(1)+1", "(1).real+1"])
def test_code_never_reaches_the_parser(text, monkeypatch):
    monkeypatch.setattr(values, "calculate", lambda formula: pytest.fail(formula))
    assert group([text, "2"]) == [text, "2"]
