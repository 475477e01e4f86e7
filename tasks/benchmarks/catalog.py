"""The benchmarks, by the name that follows `ettc_` in their tasks."""

from dataclasses import replace
from typing import Any

from ettc_lmms.errors import EttcError
from ettc_lmms.leaderboards import BOARDS

from . import demo, mmmu, mmstar, official
from .benchmark import Benchmark, Parsed, Row, position
from .questions import Questions
from .sources import read


def _mathvista(row: Row) -> Parsed:
    return Parsed(row["question"], row["choices"], position(row["answer"], row["choices"] or ()))


def _lettered(row: Row) -> Parsed:
    return Parsed(row["question"], row["options"], position(row["answer"]))


def _indexed(row: Row) -> Parsed:
    return Parsed(row["question"], row["options"], row["answer"])


def _mmmu(row: Row) -> Parsed:
    options, categories = mmmu.options(row), mmmu.categories(row)
    return Parsed(row["question"], options, position(row["answer"]), categories=categories)


def _arc(row: Row) -> Parsed:
    choices = row["choices"]
    return Parsed(row["question"], choices["text"], position(row["answerKey"], choices["label"]))


BENCHMARKS = {
    "mathvista": Benchmark(
        title="MathVista",
        hub="AI4Math/MathVista",
        split="testmini",
        folder="mathvista",
        count=540,
        subset="the multiple-choice questions of testmini",
        id_column="pid",
        columns=("question", "choices", "answer", "question_type"),
        images=("decoded_image",),
        categories=("metadata.category", "metadata.task", "metadata.context", "metadata.grade"),
        keep=lambda row: row["question_type"] == "multi_choice",
        parse=_mathvista,
    ),
    "mathvision": Benchmark(
        title="MathVision",
        hub="MathLLMs/MathVision",
        split="test",
        folder="mathvision",
        count=1532,
        subset="the multiple-choice questions of test",
        id_column="id",
        columns=("question", "options", "answer"),
        images=("decoded_image",),
        categories=("subject", "level"),
        keep=lambda row: bool(row["options"]),
        parse=_lettered,
    ),
    "tqa": Benchmark(
        title="TQA",
        hub="yyyyifan/TQA",
        split="test",
        folder="tqa",
        count=3285,
        subset="the diagram questions of test",
        columns=("question", "options", "answer"),
        images=("image",),
        parse=_indexed,
    ),
    "scienceqa": Benchmark(
        title="ScienceQA",
        hub="lmms-lab-encoder/ScienceQA",
        config="ScienceQA-IMG",
        split="test",
        hub_files="ScienceQA-IMG/test-*.parquet",
        folder="scienceqa_img",
        count=2017,
        subset="the questions of test that have an image",
        columns=("question", "choices", "answer", "hint"),
        images=("image",),
        categories=("subject", "topic", "category", "grade"),
        keep=lambda row: row["image"],
        parse=lambda row: Parsed(row["question"], row["choices"], row["answer"], row["hint"]),
    ),
    "mmstar": Benchmark(
        title="MMStar",
        hub="Lin-Chen/MMStar",
        split="val",
        hub_files="mmstar.parquet",
        folder="mmstar",
        count=1500,
        subset="all questions of val, with their options rewritten one to a line",
        id_column="index",
        columns=("question", "answer"),
        images=("image",),
        categories=("category", "l2_category"),
        parse=mmstar.parse,
    ),
    "mmmu": Benchmark(
        title="MMMU",
        hub="lmms-lab-encoder/MMMU",
        split="validation",
        folder="mmmu",
        count=805,
        subset="the multiple-choice questions of validation that have one image",
        id_column="id",
        columns=("question", "options", "answer", "question_type"),
        images=("image_1", "image_2"),
        categories=("subfield", "topic_difficulty"),
        keep=lambda row: row["question_type"] == "multiple-choice" and not row["image_2"],
        parse=_mmmu,
    ),
    "arc_easy": Benchmark(
        title="ARC-Easy",
        hub="allenai/ai2_arc",
        config="ARC-Easy",
        split="test",
        hub_files="ARC-Easy/test-*.parquet",
        folder="arc_easy",
        count=2376,
        subset="all questions of test",
        id_column="id",
        columns=("question", "choices", "answerKey"),
        parse=_arc,
    ),
    "mmlu_pro_math": Benchmark(
        title="MMLU-Pro math",
        hub="TIGER-Lab/MMLU-Pro",
        split="test",
        folder="mmlu_pro",
        count=1351,
        subset="the questions of test in the math category",
        id_column="question_id",
        columns=("question", "options", "answer", "category"),
        categories=("src",),
        keep=lambda row: row["category"] == "math",
        parse=_lettered,
    ),
    "demo": Benchmark(
        title="Demo",
        hub="",
        split="test",
        folder="",
        count=6,
        subset="six questions that ettc-lmms draws itself; not a benchmark",
        id_column="id",
        columns=("question", "options", "answer"),
        images=("image",),
        categories=("skill",),
        parse=_indexed,
        make=demo.rows,
    ),
}


def _whole(name: str, of: str, **changes: Any) -> tuple[str, Benchmark]:
    """Describe a leaderboard's split by how it differs from the paper's subset."""
    board = BOARDS[name]
    changes |= {
        "subset": "the whole split, with the benchmark's own prompt",
        "keep": lambda row: True,
    }
    return name, replace(BENCHMARKS[of], title=board.title, count=board.size, **changes)


WHOLE_SPLITS = dict(
    [
        _whole("mathvista_full", "mathvista", **official.MATHVISTA),
        _whole("mathvista_test", "mathvista", **official.MATHVISTA, split="test"),
        _whole("mathvision_full", "mathvision", **official.MATHVISION),
        _whole("mmmu_full", "mmmu", **official.MMMU),
        _whole("mmmu_test", "mmmu", **official.MMMU, split="test"),
        _whole("mmstar_full", "mmstar", **official.MMSTAR),
        _whole("scienceqa_full", "scienceqa", **official.SCIENCEQA),
    ]
)


def load(name: str) -> Questions:
    """Return a benchmark's kept rows, from `ETTC_DATA_DIR` if it is set, else from the Hub.

    Raises:
        EttcError: The rows cannot be had, or one of them makes no sense.
    """
    known = BENCHMARKS | WHOLE_SPLITS
    if name not in known:
        raise EttcError(f"Unknown benchmark {name!r}. Choose from {', '.join(known)}.")
    benchmark = known[name]
    return Questions(benchmark, *read(benchmark))
