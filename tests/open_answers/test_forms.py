import pytest
from hypothesis import given
from hypothesis import strategies as st

from ettc_lmms.open_answers.forms import FORMS


@pytest.mark.parametrize(
    ("form", "response", "answer", "gold", "right"),
    [
        ("integer", "There are 3.0 cubes.", "3", "3", True),
        ("integer", "2.7", "2", "3", False),
        ("decimal1", "Answer: 1.24 cm", "1.2", "1.2", True),
        ("decimal1", "-0.01", "0.0", "0.0", True),
        ("decimal2", "Answer: 1/3", "0.33", "0.33", True),
        ("list", "From [1] we get [2014,2016].", "[2014, 2016]", "[2014, 2016]", True),
        ("list", "[100,200]", "[100, 200]", "[100, 200]", True),
        ("mathvision", r"\boxed{\sqrt{8}}", "2.83", r"$2\sqrt{2}$", True),
        ("mathvision", r"\boxed{39^\circ}", "39", "39", True),
        ("mathvision", r"\boxed{1:2}", "0.5", "1:2", True),
        ("mathvision", r"\boxed{(3, -4)}", "(3,-4)", "(3,-4)", True),
        ("mathvision", r"\boxed{c}", "C", "C", True),
        ("mathvision", r"\boxed{3/4}", "0.75", r"$\boxed{\frac{3}{4}}$", True),
        ("mmmu", "$2,960 unfavorable", "2960.0", "2960", True),
        ("mmmu", r"\frac{1}{64}", "1/64", "1/64", True),
        ("mmmu", "1/4", "0.25", "0.25", True),
        ("mmmu", "Tampa, Florida", "tampa, florida", "Florida", True),
        ("mmmu", "It is region C.", "region c", "C", True),
        ("mmmu", "Brick", "brick", "C", False),
        ("mmmu", "0.96", "0.96", "0.963", True),
    ],
)
def test_an_answer_is_written_and_judged_as_its_benchmark_does(form, response, answer, gold, right):
    assert FORMS[form].read(response) == answer
    assert FORMS[form].accepts(answer, gold) == right


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("response", ["", "I cannot tell from this image."])
def test_no_answer_is_an_abstention(form, response):
    assert FORMS[form].read(response) is None


@given(st.sampled_from(list(FORMS)), st.text("0123456789 .,-e[]():=abisABC%$\n", max_size=30))
def test_a_written_answer_reads_as_itself(form, response):
    answer = FORMS[form].read(response)
    assert answer is None or form == "mmmu" or FORMS[form].read(answer) == answer
