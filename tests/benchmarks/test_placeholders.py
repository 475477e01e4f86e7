import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ettc_lmms.tasks.benchmarks.placeholders import numbers, reword, reword_option


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Name the ring in <image 1>.", "Name the ring in the image."),
        ("Which is heavier?\n<image1>", "Which is heavier?"),
        ("Which is heavier?\n<image1>\n<image2>", "Which is heavier?"),
        ("<image 1>Find x.", "Find x."),
        ("A rod bends. <image 1> Find x.", "A rod bends. Find x."),
        ("A rod bends.<image 1> Find x.", "A rod bends. Find x."),
        ("<image 1> is a map of what?", "The image is a map of what?"),
        ("The <image 1> shows what?", "The image shows what?"),
        ("Who drew <image 1>?", "Who drew the image?"),
        ("As shown in<image 1>. Find x.", "As shown in the image. Find x."),
        ("The costs are: <image 1> Add them.", "The costs are: (see the image) Add them."),
        ("Study the chart <image 1>, then add.", "Study the chart (see the image), then add."),
        ("Find angle A <image 1>", "Find angle A (see the image)"),
        ("<image 1>", "(see the image)"),
        ("Is <image1> heavier than <image2>?", "Is image 1 heavier than image 2?"),
        ("Ann: <image1>\nBo: <image2>", "Ann: (see image 1)\nBo: (see image 2)"),
        ("Is 1 < 2 and 3 > 2?", "Is 1 < 2 and 3 > 2?"),
    ],
)
def test_placeholders_become_words(text, expected):
    assert reword(text, several=len(numbers(text)) > 1) == expected


def test_options_that_are_images_stay_distinct():
    assert [reword_option(f"<image{n}>", several=True) for n in (2, 3)] == ["image 2", "image 3"]


PIECES = ["<image 1>", "<image2>", "<image>", " ", "\n", ". ", ": ", " in ", " the ", " A ", "Kk "]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.booleans())
def test_no_tag_is_left_and_no_word_lost(text, several):
    words = re.compile(r"\b(?:in|A|Kk)\b").findall
    for reworded in (reword(text, several), reword_option(text, several)):
        assert "<" not in reworded
        assert words(reworded) == words(text)
