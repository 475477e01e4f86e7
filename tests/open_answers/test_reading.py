from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ettc_lmms.open_answers import extract_open
from ettc_lmms.open_answers.numbers import extract_number


@pytest.mark.parametrize(
    ("response", "answer"),
    [
        ("Paris", "Paris"),
        ("  Yes.\n", "Yes"),
        ("**Answer:** 3.5 cm.\nI hope this helps.", "3.5 cm"),
        ("Work.\nFinal answer:\n\\[\nx^2\n\\]", "x^2"),
        ("The answer is $x=2$. It fits.", "x=2"),
        ("The answer is 4. No, wait. The answer is 5.", "5"),
        (r"First \boxed{1}, then $\boxed{\frac{1}{2}}$.", r"\frac{1}{2}"),
        (r"The answer is \boxed{\text{blue}}", "blue"),
        ("<think>The answer is 3.</think><answer>4</answer>", "4"),
        ("<think>The answer is 3.", None),
        ("One line of thought\nand another, cut", None),
        (r"So we get \boxed{\frac{1}{", None),
        ("Answer:", None),
        ("I cannot determine that from the image.", None),
        ("", None),
        ("word " * 100, None),
    ],
)
def test_the_final_answer(response, answer):
    assert extract_open(response) == answer


@pytest.mark.parametrize(
    ("response", "value"),
    [
        ("1,250", "1250"),
        ("Three", "3"),
        ("There are no cubes left.", "0"),
        ("The cost of 4.6 kg is $13.80.", "13.8"),
        ("2 items were sold less than 5 times.", "2"),
        ("Find the sum.\n\n$8 + $14 = $22\n\nDan made $22 from pizza.", "22"),
        ("The total is **52**. Another 13% disagree.\n\nI hope this helps!", "52"),
        ("The answer is 1982 with an income of $931,441.", "1982"),
        (r"So the area is $\frac{3}{4}$ square units.", "0.75"),
        (r"\boxed{x = -2.5 \text{ cm}}", "-2.5"),
        ("The answer is 3 or 4.", None),
        ("The range is 13-18.", None),
        (r"Answer: 2\sqrt{x}", None),
        ("Let's count. The first row has 4 cubes. The second has 3 and the", None),
        ("It is impossible to find f(0).", None),
    ],
)
def test_the_final_number(response, value):
    assert extract_number(response) == (value and Decimal(value))


@given(st.text(max_size=300), st.integers(-(10**9), 10**9))
def test_a_closing_statement_outranks_all_before_it(thought, value):
    response = f"{thought.replace('<', '').replace('[', '')}\n\nAnswer: {value}"
    assert extract_open(response) == str(value)
    assert extract_number(response) == value
