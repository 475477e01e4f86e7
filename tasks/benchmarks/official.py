"""How the leaderboards' splits are asked. Each prompt is worded by its benchmark's authors."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any

from ettc_lmms.leaderboards.mmmu import DISCIPLINES
from ettc_lmms.open_answers.forms import FORMS

from . import mmmu, mmstar
from .benchmark import Official, Row, position

_WITHHELD = (None, "", "?")
_LETTER = "Answer with the option's letter from the given choices directly."
_PHRASE = "Answer the question using a single word or phrase."
_BOXED = (
    'Please solve the problem step by step and put your answer in one "\\boxed{}". If it is a '
    'multiple choice question, only one letter is allowed in the "\\boxed{}".'
)
_MATHVISTA_CELLS = (
    "question", "image", "choices", "unit", "precision", "question_type", "answer_type", "metadata"
)  # fmt: skip


def _mathvista(row: Row) -> Official:
    if not isinstance(row["query"], str) or not row["query"].strip():
        raise ValueError("it has no query")
    cells = {name: row[name] for name in _MATHVISTA_CELLS}
    cells["precision"] = None if row["precision"] is None else int(row["precision"])
    gold = None if row["answer"] in _WITHHELD else row["answer"]
    if row["question_type"] == "multi_choice":
        options = _texts(row["choices"])
        index = None if gold is None else position(gold, options)
        return Official(row["query"], options, index, cells=cells)
    form = f"decimal{cells['precision']}" if row["answer_type"] == "float" else row["answer_type"]
    if form not in FORMS:
        raise ValueError(f"its answer_type and precision ask for no known form ({form!r})")
    return Official(row["query"], (), None, form, () if gold is None else [str(gold)], cells)


def _mathvision(row: Row) -> Official:
    options = _texts(row["options"] or [])
    listed = "" if "".join(options) == "ABCDE" else _listed(options, "\n")
    prompt = f"{_BOXED}\n{row['question']}\n{listed}"
    if not options:
        return Official(prompt, (), None, "mathvision", _golds(row["answer"]))
    gold, named = position(row["answer"], ascii_uppercase[: len(options)]), _apart(options)
    # The scorer also takes the gold option's text, which can be another option's letter.
    text = options[gold].strip().upper()
    also = [each for letter, each in zip(ascii_uppercase, named, strict=False) if letter == text]
    return Official(prompt, named, gold, accepted=[each for each in also if each != named[gold]])


def _mmmu(row: Row) -> Official:
    categories, answer = mmmu.categories(row), row["answer"]
    if categories["subject"] not in DISCIPLINES:
        raise ValueError("its id names none of MMMU's subjects")
    categories["discipline"] = DISCIPLINES[categories["subject"]]
    if row["question_type"] == "multiple-choice":
        options = _texts(mmmu.options(row))
        prompt = f"{row['question']}\n\n{_listed(options, chr(10))}\n\n{_LETTER}"
        gold = None if answer in _WITHHELD else position(answer)
        return Official(prompt, _apart(options), gold, categories=categories)
    several = isinstance(answer, str) and answer.startswith(("['", '["'))
    golds = _texts(mmmu.as_list(answer, "answers")) if several else _golds(answer)
    return Official(f"{row['question']}\n\n{_PHRASE}", (), None, "mmmu", golds, {}, categories)


def _mmstar(row: Row) -> Official:
    parsed = mmstar.parse(row)
    cells = {"question": row["question"], "bench": row["meta_info"]["source"]}
    options = _apart(_texts(parsed.options))
    return Official(f"{row['question']}\n{_LETTER}", options, parsed.gold, cells=cells)


def _scienceqa(row: Row) -> Official:
    options, hint = _texts(row["choices"]), (row["hint"] or "").strip()
    prompt = (
        f"Question: {row['question']}\nContext: {hint or 'N/A'}\n"
        f"Options: {_listed(options, ' ').rstrip()}\nAnswer:"
    )
    cells = {"has_text": bool(row["hint"]), "has_image": row["image"]}
    gold = position(row["answer"], range(len(options)))
    return Official(prompt, _apart(options), gold, cells=cells)


def _texts(cell: Any) -> list[str]:
    if not isinstance(cell, list | tuple) or not all(isinstance(each, str) for each in cell):
        raise ValueError(f"{cell!r} is not a list of texts")
    return list(cell)


def _golds(answer: Any) -> list[str]:
    return [] if answer in _WITHHELD else [str(answer)]


def _listed(options: Sequence[str], end: str) -> str:
    pairs = zip(ascii_uppercase, options, strict=False)
    return "".join(f"({letter}) {option}{end}" for letter, option in pairs)


def _apart(options: Sequence[str]) -> list[str]:
    """Add its letter to an option that is blank or repeated, for scorers that go by the letter."""
    texts = [option.strip() for option in options]
    return [
        text if text and texts.count(text) == 1 else f"{text} [{chr(ord('a') + index)}]".strip()
        for index, text in enumerate(texts)
    ]


MATHVISTA: dict[str, Any] = {
    "columns": (*_MATHVISTA_CELLS, "answer", "query"),
    "categories": (
        "question_type",
        *(f"metadata.{name}" for name in ("category", "task", "context", "grade")),
    ),
    "parse": _mathvista,
    "official_prompt": "{MathVista's own query: its hint, the question and any choices}",
}
MATHVISION: dict[str, Any] = {
    "columns": ("question", "options", "answer", "subject", "level"),
    "parse": _mathvision,
    "official_prompt": f"{_BOXED}\n{{question}}\n{{options: '(A) text', unless only letters}}",
}
MMMU: dict[str, Any] = {
    "images": tuple(f"image_{number}" for number in range(1, 8)),
    "parse": _mmmu,
    "official_prompt": (
        f"{{question}}\n\n{{options: '(A) text'}}\n\n{_LETTER}\n"
        f"{{or, for an open question:}} {_PHRASE}"
    ),
}
MMSTAR: dict[str, Any] = {
    "columns": ("question", "answer", "category", "l2_category", "meta_info"),
    "parse": _mmstar,
    "official_prompt": f"{{question, with its options}}\n{_LETTER}",
}
SCIENCEQA: dict[str, Any] = {
    "config": "ScienceQA-FULL",
    "hub_files": "ScienceQA-FULL/test-*.parquet",
    "folder": "scienceqa",
    "columns": ("question", "choices", "answer", "hint", "subject", "topic", "grade"),
    "images_optional": True,
    "parse": _scienceqa,
    "official_prompt": "Question: {question}\nContext: {hint or N/A}\nOptions: {options}\nAnswer:",
}
