from dataclasses import replace

import pytest

from ettc_lmms import extraction
from ettc_lmms.questions.prompt import render, template
from ettc_lmms.questions.question import Question, ShippedQuestion

THINK = (
    "Among the given options, the answer is: (Let's think step by step, and give the answer at "
    "the end of your thought with **Answer:**.) "
)
DIRECT = (
    "Among the given options, ONLY SIMPLY choose the correct option in a single sentence or a "
    "single word. No preamble, no explanation. "
)
TREE = Question("1", "Which {tree}?", ("oak", "elm"), 0, (b"png",), hint="It is lobed.")


@pytest.mark.parametrize(("direct", "instruction"), [(False, THINK), (True, DIRECT)])
def test_default_prompt_has_letters_and_the_hint(direct, instruction):
    text = "Context: It is lobed.\nQuestion: Which {tree}?\nOptions:\n(A) oak\n(B) elm\n\n"
    assert render(TREE, direct=direct) == (text + instruction, True)


def test_authors_prompt_for_a_picture_has_neither():
    expected = (f"Question: Which {{tree}}?\nOptions:\noak\nelm\n\n{THINK}", False)
    assert render(TREE, direct=False, authors=True) == expected
    assert render(replace(TREE, images=()), direct=False, authors=True, pictured=True) == expected


def test_authors_prompt_for_text_has_square_brackets():
    expected = (f"Question: Which {{tree}}?\nOptions:\n[A] oak\n[B] elm\n\n{THINK}", True)
    assert render(replace(TREE, images=()), direct=False, authors=True) == expected


def test_authors_prompt_leaves_inline_options_and_placeholders():
    shipped = "<image 1> Which?\nOptions: A: oak, B: elm, C: nan"
    question = ShippedQuestion(**vars(TREE), shipped_text=shipped, shipped_options=())
    assert render(question, direct=True, authors=True) == (f"Question: {shipped}\n\n{DIRECT}", True)
    assert render(question, direct=True) == render(TREE, direct=True)


@pytest.mark.parametrize(
    ("options", "reply", "vote"),
    [("ABCDE", "C", 2), ("raem", "**Answer:** a", 1), ("DGCA", "**Answer:** A", 3)],
)
def test_options_that_are_letters_get_no_markers(options, reply, vote):
    text, lettered = render(Question("1", "Which?", tuple(options), 0), direct=False)
    assert text == "Question: Which?\nOptions:\n" + "\n".join(options) + f"\n\n{THINK}"
    assert not lettered
    assert extraction.extract(reply, list(options), lettered=lettered) == vote


def test_each_prompt_has_its_own_record():
    records = {template(direct, authors) for direct in (False, True) for authors in (False, True)}
    assert len(records) == 4
    assert all(record.endswith((THINK, DIRECT)) for record in records)
