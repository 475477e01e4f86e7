from dataclasses import replace

import pyarrow as pa
import pytest
from PIL import ImageFile

from ettc_lmms.errors import EttcError
from ettc_lmms.tasks.benchmarks import BENCHMARKS, Questions, load
from support.data import image_cell, png, write_tqa


@pytest.fixture
def tqa(tmp_path, monkeypatch):
    def loaded(*rows):
        monkeypatch.setenv("ETTC_DATA_DIR", str(write_tqa(tmp_path, rows)))
        return load("tqa")

    return loaded


def mmmu(*rows, **changes):
    defaults = {
        "id": "validation_Art_Theory_3",
        "question": "Name the ring in <image 1>.",
        "options": "['gold', 'iron']",
        "answer": "B",
        "question_type": "multiple-choice",
        "image_1": image_cell(png("red")),
        "image_2": None,
    }
    table = pa.Table.from_pylist([defaults | row for row in rows])
    return Questions(replace(BENCHMARKS["mmmu"], **changes), table, "a test")


def test_questions_are_a_sequence(tqa):
    questions = tqa({}, {}, {"image": png("blue")})
    assert questions[-1].images == (png("blue"),)
    assert [question.id for question in questions[1:]] == ["1", "2"]
    assert questions.without_images(2) == replace(questions[2], images=())
    assert questions.source == "local copy (tqa)"


@pytest.mark.parametrize("empty", [None, "", " "])
def test_none_is_an_option_and_padding_is_not(tqa, empty):
    last, inner = tqa(
        {"options": ["None", "Four", "Six", empty]},
        {"options": ["None", empty, "Four", "Six"], "answer": 2},
    )
    assert last.options == inner.options == ("None", "Four", "Six")
    assert (last.gold, inner.gold) == (0, 1)


def test_options_with_one_text_keep_their_places(tqa):
    (question,) = tqa({"options": ["5", "7", "7", "9"], "answer": 2})
    assert (question.options, question.gold) == (("5", "7", "7", "9"), 2)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"answer": 4}, "index 4.*not one of its options"),
        ({"answer": -1}, "index -1.*not one of its options"),
        ({"answer": None}, "None is not an option's index"),
        ({"options": ["", "elm", "ash"]}, "not one of its options"),
        ({"options": ["oak"]}, "needs 2 to 26 options, and has 1"),
        ({"options": list(map(str, range(27)))}, "has 27"),
        ({"options": None}, "options are not a list"),
        ({"question": " "}, "no question"),
        ({"image": None}, "image is missing"),
    ],
)
def test_a_bad_row_is_named(tqa, row, cause):
    with pytest.raises(EttcError, match=f"TQA row 1, .*{cause}"):
        tqa({}, row)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([{}, {}], "Art_Theory_3.*same id"),
        ([{"id": None}], "at position 0.*no 'id'"),
        ([{"answer": "C"}], "not one of its options"),
        ([{"answer": "AB"}], "'AB' is not one of its options"),
        ([{"options": "gold, iron"}], "are not a list"),
        ([{"question_type": "open"}], "none of the 1 rows"),
        ([{"image_1": "images/1.png"}], "'image_1'.*must hold image files' bytes"),
    ],
)
def test_bad_mmmu_rows(rows, cause):
    with pytest.raises(EttcError, match=cause):
        mmmu(*rows)


def test_mmmu_keeps_rows_with_one_image():
    (question,) = mmmu(
        {"id": "two", "image_2": image_cell(png())}, {"image_2": {"bytes": None, "path": None}}
    )
    assert question.categories == {"subject": "Art Theory"}


def test_only_the_image_that_is_named_is_sent():
    (question,) = mmmu({"image_2": image_cell(png("blue"))}, keep=lambda row: True)
    assert (question.text, question.images) == ("Name the ring in the image.", (png("red"),))


def test_an_image_known_only_by_its_path_is_missing():
    with pytest.raises(EttcError, match="image is missing"):
        mmmu({"image_1": {"bytes": None, "path": "1.png"}}).check_images([0])


@pytest.mark.parametrize(("data", "cause"), [(b"junk", "not a readable"), (png()[:-40], "trunc")])
def test_a_broken_image_is_found_only_among_the_rows_asked_for(tqa, monkeypatch, data, cause):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)  # As lmms-eval sets it.
    questions = tqa({}, {"image": data}, {"image": data})
    questions.check_images([0])
    with pytest.raises(EttcError, match=f"TQA row 1, .*{cause}"):
        questions.check_images(range(3))
    assert ImageFile.LOAD_TRUNCATED_IMAGES
