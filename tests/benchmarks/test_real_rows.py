import gzip
import json
import re
from collections import Counter

import pyarrow as pa
import pytest

from ettc_lmms.questions.images import decode
from ettc_lmms.questions.prompt import render
from ettc_lmms.tasks.benchmarks import BENCHMARKS, Questions, load


@pytest.fixture
def local(shared, monkeypatch):
    monkeypatch.setenv("ETTC_DATA_DIR", str(shared / "benchmarks"))


def whole_split(shared, name):
    """The split's rows and its questions by id. Only its text is at hand, so images are blank."""
    benchmark = BENCHMARKS[name]
    with gzip.open(shared / f"benchmarks/metadata/{name}_{benchmark.split}.jsonl.gz") as lines:
        rows = [json.loads(line) for line in lines]
    blank = dict.fromkeys(benchmark.images) | {benchmark.images[0]: b""}
    # Some of MMMU's rows lack their question here, and its open ones may have several answers.
    for row in rows:
        row.update(blank, question=row["question"] or "?", answer=str(row["answer"]))
    return rows, {each.id: each for each in Questions(benchmark, pa.Table.from_pylist(rows), name)}


@pytest.mark.parametrize(
    ("name", "count"),
    # MMMU's metadata does not say which rows have several images, so all 847 are read.
    [("mathvista", 540), ("mathvision", 1532), ("mmstar", 1500), ("mmmu", 847)],
)
def test_whole_splits(shared, name, count):
    _, questions = whole_split(shared, name)
    assert len(questions) == count
    assert name == "mmmu" or BENCHMARKS[name].count == count
    for question in questions.values():
        assert question.text
        assert "<image" not in render(question, direct=False).text


@pytest.mark.parametrize(("name", "count"), [("arc_easy", 2376), ("mmlu_pro_math", 1351)])
def test_whole_text_splits(local, name, count):
    assert len(load(name)) == BENCHMARKS[name].count == count


def test_every_mmstar_gold_is_the_text_after_its_letter(shared):
    rows, questions = whole_split(shared, "mmstar")
    for row in rows:
        question, letter = questions[str(row["index"])], row["answer"]
        gold = question.options[question.gold]
        shipped = row["question"].replace("nan,", "None,").replace("<", "").replace(">", "")
        wanted = re.escape(gold.replace("<", "").replace(">", ""))
        assert re.search(rf"( {letter}:|\({letter}\))\s*{wanted}\s*(, [B-D]: |\n\(|\Z)", shipped)
        assert "nan" not in question.options
        assert "Please answer the question" not in question.text
    assert Counter(len(each.options) for each in questions.values()) == {4: 1326, 3: 89, 2: 85}
    assert [questions[id].options.index("None") for id in ("268", "273", "391")] == [0, 0, 2]


@pytest.mark.parametrize(
    ("name", "ids"), [("mmstar", ["114"]), ("mathvista", ["168", "849"]), ("mathvision", ["65"])]
)
def test_options_that_are_letters_get_no_markers(shared, name, ids):
    _, questions = whole_split(shared, name)
    assert not any(render(questions[id], direct=False).lettered for id in ids)


def test_mathvista_gold_is_its_answer_even_among_repeated_options(shared):
    rows, questions = whole_split(shared, "mathvista")
    answers = {row["pid"]: row["answer"].strip() for row in rows}
    assert all(each.options[each.gold] == answers[id] for id, each in questions.items())
    for id in ("587", "740", "781"):
        assert len(set(questions[id].options)) < len(questions[id].options)


@pytest.mark.parametrize(
    ("name", "count", "category"),
    [
        ("mathvista", 115, "task"),
        ("mathvision", 115, "level"),
        ("tqa", 23, None),
        ("scienceqa", 143, "subject"),
        ("mmstar", 115, "l2_category"),
        ("mmmu", 73, "subject"),
    ],
)
def test_rows_with_images(local, name, count, category):
    questions = load(name)
    assert len(questions) == count
    questions.check_images(range(count))
    for question in questions:
        (image,) = question.images
        assert min(decode(image).size) >= 28
        assert category is None or question.categories[category]
