"""One row of a user's table, as text and then as a Question."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from ettc_lmms.open_answers.values import NUMBER
from ettc_lmms.questions.question import OfficialQuestion, Question
from ettc_lmms.runs.formats.columns import question_id
from ettc_lmms.runs.formats.notation import Notation, Options

from ..benchmarks import placeholders
from . import cells
from .layout import Layout
from .tables import Cells

_CHAIN_OF_THOUGHT = (
    "Let's think step by step, and give the answer at the end of your thought with **Answer:**."
)
_DIRECT = "Answer with a single word, number or phrase. No preamble, no explanation."
_DECIMAL_COMMA = re.compile(rf"(?!{NUMBER}\Z)[-+]?[\d.]+,\d+")


class Row(NamedTuple):
    """A row's text.

    Attributes:
        options: With their padding. An open question has none.
        answers: The gold answer as written. An open question may accept several.
    """

    id: str
    text: str
    hint: str
    options: Options
    answers: tuple[str, ...]
    categories: Mapping[str, str]

    @property
    def named_images(self) -> set[int]:
        """The numbers in its placeholders, such as `<image 2>`."""
        return placeholders.numbers("\n".join([self.text, self.hint, *self.options]))


def read(row: Cells, layout: Layout, position: int) -> Row:
    """Return a row's text, or raise ValueError. Without a column of ids, its position is its id."""

    def one(key: str) -> str:
        return "".join(cells.text(row.get(name), key) for name in layout[key])

    options = cells.options([row.get(name) for name in layout["options"]])
    answer = row.get(layout["answer"][0])
    several = None if options and isinstance(answer, str) else cells.strings(answer)
    answers = tuple(filter(None, (cells.text(each, "answer") for each in several or [answer])))
    row_id = question_id(one("id")) if layout["id"] else str(position)
    for key, value in {"id": row_id, "question": one("question"), "answer": answers}.items():
        if not value:
            raise ValueError(f"its {key} is empty, in column {layout[key][0]!r}")
    if options and len(answers) > 1:
        raise ValueError(f"it has several answers, {list(answers)}, and only one can be right")
    if not options and _DECIMAL_COMMA.fullmatch(answers[0]):
        raise ValueError(
            f"is its answer {answers[0]!r} one number or two? Write one with a decimal point, "
            "and two with a space after the comma"
        )
    groups = {name.strip(): _category(row.get(name)) for name in layout["categories"]}
    categories = {name: value for name, value in groups.items() if value}
    return Row(row_id, one("question"), one("hint"), options, answers, categories)


def _category(cell: object) -> str:
    values = cell if isinstance(cell, list) else [cell]
    return ", ".join(cells.text(each, "category") for each in values)


def to_question(row: Row, golds: Notation, pictured: bool, direct: bool) -> Question:
    """Return the question without its images, or raise ValueError."""
    text, hint, options = row.text, row.hint, [option for option in row.options if option]
    if pictured and (named := row.named_images):
        text, hint = (placeholders.reword(each, len(named) > 1) for each in (text, hint))
        options = [placeholders.reword_option(option, len(named) > 1) for option in options]
    if not options:
        context = f"Context: {hint}\n" if hint else ""
        prompt = f"{context}Question: {text}\n\n{_DIRECT if direct else _CHAIN_OF_THOUGHT}"
        form = "number" if all(re.fullmatch(NUMBER, each) for each in row.answers) else "free"
        asked = row.id, text, (), None, (), hint, row.categories
        return OfficialQuestion(*asked, prompt=prompt, form=form, accepted=row.answers)
    gold = golds.index("", row.answers[0], row.options)
    if gold is None or not row.options[gold]:
        how = f", read as gold_as: {golds.given}," if golds.given else ""
        raise ValueError(f"its answer {row.answers[0]!r}{how} is not one of its options {options}")
    gold -= row.options[:gold].count("")
    return Question(row.id, text, tuple(options), gold, (), hint, row.categories)
