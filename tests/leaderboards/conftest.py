"""Tiny stand-ins for the whole splits, laid out as the Hub's."""

from dataclasses import replace

import pytest

from ettc_lmms.leaderboards import BOARDS
from ettc_lmms.tasks.benchmarks import WHOLE_SPLITS
from support.data import image_cell, png, write_rows

IMAGE = image_cell(png())
METADATA = {"language": "english", "source": "s", "category": "c", "task": "t", "context": "x"}


def mathvista(pid, answer, choices=None, answer_type="text", precision=None):
    return {
        "pid": pid,
        "question": f"Q{pid}?",
        "query": f"Hint: answer.\nQuestion: Q{pid}?",
        "image": f"images/{pid}.jpg",
        "decoded_image": IMAGE,
        "choices": choices,
        "unit": None,
        "precision": precision,
        "answer": answer,
        "question_type": "multi_choice" if choices else "free_form",
        "answer_type": answer_type,
        "metadata": METADATA | {"grade": "g", "skills": ["logic", f"skill {pid}"]},
    }


def mathvision(id, answer, options=()):
    row = {"id": id, "question": f"Q{id}? <image1>", "options": list(options), "answer": answer}
    return row | {"decoded_image": IMAGE, "subject": "logic", "level": int(id)}


def mmmu(id, answer, options=(), images=1):
    named = " ".join(f"<image {n}>" for n in range(images, 0, -1))
    return {
        "id": id,
        "question": f"{id} {named}",
        "options": str(list(options)),
        "answer": answer,
        "question_type": "multiple-choice" if options else "open",
        **{
            f"image_{n}": image_cell(png(size=(30 + n, 32)) if n <= images else None)
            for n in range(1, 8)
        },
    }


def mmstar(index, answer):
    row = {"index": index, "question": f"={index}?\nOptions: A: x, B: y, C: nan", "answer": answer}
    groups = {"category": "math", "l2_category": f"part {index}", "meta_info": {"source": "s"}}
    return row | groups | {"image": IMAGE}


def scienceqa(question, answer, hint, image, grade):
    row = {"question": question, "choices": ["x", "y"], "answer": answer, "hint": hint}
    return row | {"image": image, "subject": "natural science", "topic": "physics", "grade": grade}


ROWS = {
    "mathvista_full": [
        mathvista("1", "oak", ["elm", "oak", "oak"]),
        mathvista("2", "0.5", None, "float", 1.0),
        mathvista("3", "7", None, "integer"),
    ],
    "mathvista_test": [mathvista("4", "", ["elm", "oak"]), mathvista("5", "", None, "integer")],
    "mathvision_full": [
        mathvision("1", "D", ["A", "B", "C", "E", "Impossible"]),
        mathvision("2", r"$\frac{1}{2}$"),
        mathvision("3", "B", "ABCDE"),
    ],
    "mmmu_full": [
        mmmu("validation_Art_Theory_1", "C", ["oak", "elm", "oak"], images=3),
        mmmu("validation_Geography_1", "['Tampa', 'Florida']"),
    ],
    "mmmu_test": [mmmu("test_Math_1", "?", ["oak", "elm"]), mmmu("test_Math_2", "?")],
    "mmstar_full": [mmstar(0, "A"), mmstar(1, "B")],
    "scienceqa_full": [
        scienceqa("One?", 1, "A hint.", IMAGE, "grade2"),
        scienceqa("Two?", 0, "", None, "grade10"),
    ],
}


@pytest.fixture
def splits(lab, monkeypatch):
    """The lab, in which these few rows are each leaderboard's whole split."""
    monkeypatch.chdir(lab.folder)
    for name, rows in ROWS.items():
        benchmark = WHOLE_SPLITS[name]
        write_rows(lab.folder / "data" / benchmark.folder / f"{benchmark.split}.parquet", rows)
        monkeypatch.setitem(BOARDS, name, BOARDS[name]._replace(size=len(rows)))
        monkeypatch.setitem(WHOLE_SPLITS, name, replace(benchmark, count=len(rows)))
    return lab
