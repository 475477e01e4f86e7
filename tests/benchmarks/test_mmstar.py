import pytest
from hypothesis import given
from hypothesis import strategies as st

from ettc_lmms.tasks.benchmarks.mmstar import parse


@pytest.mark.parametrize(
    ("listed", "answer", "options"),
    [
        ("Options: A: oak, B: elm, C: nan, D: nan", "B", ["oak", "elm"]),
        ("Options: A: nan, B: Two, C: One, D: nan", "B", ["None", "Two", "One"]),
        ("Options: A: Two, B: One, C: nan, D: nan", "C", ["Two", "One", "None"]),
        ("Options: A: None, B: Four, C: Six, D: nan", "A", ["None", "Four", "Six"]),
        ("Options: A: 1, 2, B: x, A: y, C: both A, B", "A", ["1, 2", "x, A: y", "both A, B"]),
        ("Choices:\n(A) Yes\n(B) No\n(C) nan\n(D) nan", "A", ["Yes", "No"]),
        ("Choices:\r\n(A) Yes\r\n(B) No", "A", ["Yes", "No"]),
        ("(A) 7\n(B)8", "B", ["7", "8"]),
    ],
)
def test_options_are_split_from_the_question(listed, answer, options):
    parsed = parse({"question": f"Which?\n{listed}", "answer": answer})
    assert parsed.text == "Which?"
    assert [option.strip() for option in parsed.options] == options
    assert parsed.gold == "ABCD".index(answer)


@given(st.lists(st.text("xy ,:()\n", min_size=1), min_size=2, max_size=4))
def test_any_option_text_comes_back(options):
    listed = ", ".join(f"{'ABCD'[index]}: {text}" for index, text in enumerate(options))
    assert parse({"question": f"Which?\nOptions: {listed}", "answer": "B"}).options == options


def test_a_question_without_options_is_refused():
    with pytest.raises(ValueError, match="lists no options"):
        parse({"question": "Which?", "answer": "A"})
