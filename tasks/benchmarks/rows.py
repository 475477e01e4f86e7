"""One row, checked and tidied into a Question."""

from collections.abc import Sequence
from string import ascii_uppercase

from ettc_lmms.questions.question import OfficialQuestion, Question, ShippedQuestion

from . import placeholders
from .benchmark import Benchmark, Official, Row


def to_question(benchmark: Benchmark, row_id: str, row: Row) -> tuple[Question, tuple[str, ...]]:
    """Return a kept row's question, without images, and the columns that hold those to send.

    Raises:
        ValueError: The row makes no sense. The message gives the cause.
    """
    if not isinstance(row["question"], str) or not row["question"].strip():
        raise ValueError("it has no question")
    parsed = benchmark.parse(row)
    if isinstance(parsed, Official):
        return _official(benchmark, row_id, row, parsed)
    shipped, gold = _options(parsed.options, parsed.gold)
    if not isinstance(parsed.hint, str | None):
        raise ValueError(f"its hint is not text: {parsed.hint!r}")
    text, hint = parsed.text.strip(), (parsed.hint or "").strip()
    options = [option.strip() for option in shipped]
    columns: tuple[str, ...] = ()
    if benchmark.pictured:
        named = placeholders.numbers("\n".join([text, *options, hint]))
        columns, several = _image_columns(benchmark, row, named), len(named) > 1
        text, hint = placeholders.reword(text, several), placeholders.reword(hint, several)
        options = [placeholders.reword_option(option, several) for option in options]
    question = ShippedQuestion(
        id=row_id,
        text=text,
        options=tuple(options),
        gold=gold,
        hint=hint,
        categories={**parsed.categories, **_categories(benchmark, row)},
        shipped_text=row["question"],
        shipped_options=() if parsed.inline else tuple(shipped),
    )
    return question, columns


def _official(
    benchmark: Benchmark, row_id: str, row: Row, parsed: Official
) -> tuple[Question, tuple[str, ...]]:
    """Leave the words as they are, and every option under its own letter."""
    count = len(parsed.options)
    if not parsed.form and not 1 <= count <= len(ascii_uppercase):
        raise ValueError(f"it needs 1 to {len(ascii_uppercase)} options, and has {count}")
    if parsed.gold is not None and parsed.gold not in range(count):
        raise ValueError(f"its answer (index {parsed.gold}, from 0) is not among {count} options")
    question = OfficialQuestion(
        id=row_id,
        text=row["question"].strip(),
        options=tuple(parsed.options),
        gold=parsed.gold,
        categories={**parsed.categories, **_categories(benchmark, row)},
        prompt=parsed.prompt,
        form=parsed.form,
        accepted=tuple(parsed.accepted),
        cells=parsed.cells,
    )
    return question, _image_columns(benchmark, row, placeholders.numbers(parsed.prompt))


def _options(cells: Sequence[str | None], gold: int) -> tuple[list[str], int]:
    """Drop empty cells, which are padding, and return the options with the gold's new index."""
    if not isinstance(cells, list | tuple) or not all(isinstance(c, str | None) for c in cells):
        raise ValueError(f"its options are not a list of texts: {cells!r}")
    options = {index: cell for index, cell in enumerate(cells) if cell and cell.strip()}
    if not 2 <= len(options) <= len(ascii_uppercase):
        raise ValueError(f"it needs 2 to {len(ascii_uppercase)} options, and has {len(options)}")
    if isinstance(gold, bool) or not isinstance(gold, int | float):
        raise ValueError(f"its answer {gold!r} is not an option's index")
    if gold not in options:
        raise ValueError(f"its answer (index {gold}, from 0) is not one of its options {cells!r}")
    return list(options.values()), list(options).index(gold)


def _image_columns(benchmark: Benchmark, row: Row, named: set[int]) -> tuple[str, ...]:
    """Choose the attached images that the text names, or all of them if it names none."""
    attached = {number: name for number, name in enumerate(benchmark.images, 1) if row[name]}
    if not attached and not benchmark.images_optional:
        raise ValueError(f"its image is missing from column {benchmark.images[0]!r}")
    return tuple(attached[number] for number in sorted(attached.keys() & named or attached))


def _categories(benchmark: Benchmark, row: Row) -> dict[str, str]:
    categories = {}
    for path in benchmark.categories:
        column, _, part = path.partition(".")
        value = row.get(column)
        if part:
            value = value.get(part) if isinstance(value, dict) else None
        if value not in (None, ""):
            categories[part or column] = str(value)
    return categories
