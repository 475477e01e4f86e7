"""Prediction files of VLMEvalKit: a data set's columns and `prediction`, as xlsx, TSV or JSON."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from string import ascii_lowercase
from typing import Any

from ettc_lmms.errors import EttcError
from ettc_lmms.runs.formats import columns, one_model
from ettc_lmms.runs.formats.lines import fault, text_lines
from ettc_lmms.runs.formats.notation import Options
from ettc_lmms.runs.formats.one_model import Row
from ettc_lmms.runs.formats.prompt_options import options_in
from ettc_lmms.runs.formats.rows import LINES_ABOVE
from ettc_lmms.runs.source import Hints, Source

_NEEDED = {"index", "question", "prediction"}
_FAILED = "Failed to obtain answer"
Table = Iterator[tuple[int, list[Any]]]
"""Each row's line and cells."""


class _BadQuote(EttcError):
    """Above the headings, it only means that the delimiter is another."""


def recognises(path: Path, hints: Hints) -> bool:
    """Go by the headings."""
    return bool(headings_of(path, hints))


def headings_of(path: Path, hints: Hints) -> set[str]:
    """Return a prediction file's headings, or nothing for another file."""
    _, headings = next(_table(path, hints), (0, []))
    return set(headings)


def source(path: Path, hints: Hints) -> Source:
    """The file is `<model>_<data set>`, in the model's folder or a folder of that."""
    folders = (folder.name for folder in list(path.resolve().parents)[:2])
    model = next((name for name in folders if path.stem.startswith(f"{name}_")), path.stem)
    task = path.stem.removeprefix(model).removeprefix("_")
    hints = hints._replace(gold_as=hints.gold_as or "letter")
    return one_model.source(path, hints, partial(_rows, path, hints), task, model)


def _table(path: Path, hints: Hints) -> Table:
    """Yield the headings, in lower case, and the rows below. Another file yields nothing."""
    for reader in _READERS.get(path.suffix.lower(), ()):
        table = reader(path, hints)
        with suppress(_BadQuote):
            line, headings = _headings(table)
            if headings:
                break
    else:
        return
    yield line, headings
    yield from table


def _headings(table: Table) -> tuple[int, list[str]]:
    for line, cells in islice(table, LINES_ABOVE):
        names = [_cell(cell).lower() for cell in cells]
        if set(names) >= _NEEDED and "gold" not in map(columns.role, names):
            return line, names
    return 0, []


def _rows(path: Path, hints: Hints) -> Iterator[Row]:
    table = _table(path, hints)
    _, headings = next(table)
    for line, cells in table:
        if not any(texts := list(map(_cell, cells))):
            continue
        try:
            if len(texts) < len(headings) or any(texts[len(headings) :]):
                raise ValueError(f"{len(texts)} cells stand under {len(headings)} headings")
            yield _row(line, dict(zip(headings, texts, strict=False)))
        except ValueError as error:
            raise fault(path, line, error) from None


def _row(line: int, row: Mapping[str, str]) -> Row:
    return Row(
        line,
        columns.question_id(row["index"]),
        _options(row),
        row.get("answer_option") or row.get("answer", ""),
        ["" if _FAILED in row["prediction"] else row["prediction"]],
        row["question"],
        categories={name: row[name] for name in ("category", "split") if row.get(name)},
    )


def _options(row: Mapping[str, str]) -> Options:
    """VLMEvalKit reads an option such as "None" as missing, and leaves its cell empty."""
    cells = [row.get(letter, "") for letter in ascii_lowercase]
    if last := max((number for number, cell in enumerate(cells, 1) if cell), default=0):
        return tuple(cell or "None" for cell in cells[:last])
    return columns.listed(row["choices"]) if row.get("choices") else options_in(row["question"])


def _cell(value: Any) -> str:
    return "" if value is None or value != value else str(value).strip()  # NaN differs from itself


def _xlsx(path: Path, hints: Hints) -> Table:
    import openpyxl

    try:
        with closing(openpyxl.load_workbook(path, read_only=True)) as book:
            rows: Iterable[Any] = book.worksheets[0].values
            yield from enumerate(map(list, rows), 1)
    except Exception as error:  # Its readers raise errors of many kinds.
        raise EttcError(f"{path} is not a readable .xlsx file ({error})") from None


def _delimited(delimiter: str, path: Path, hints: Hints) -> Table:
    csv.field_size_limit(2**31 - 1)
    reader, line = csv.reader(text_lines(path, hints.encoding), delimiter=delimiter, strict=True), 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        cause = "the file is cut short, or a quote is never closed"
        raise _BadQuote(str(fault(path, line, cause))) from None


def _json(path: Path, hints: Hints) -> Table:
    """Number the records, as they have no lines of their own."""
    lines = text_lines(path, hints.encoding)
    if not (start := next(filter(str.strip, lines), "")).lstrip().startswith("["):
        return
    try:
        records = json.loads(start + "".join(lines))
    except (ValueError, RecursionError) as error:
        raise fault(path, getattr(error, "lineno", 1), "not valid JSON, or cut short") from None
    if records and all(isinstance(record, dict) for record in records):
        headings = list({name: None for record in records for name in record})
        yield 1, headings
        for number, record in enumerate(records, 1):
            if missing := [n for n in headings if n.lower() in _NEEDED and n not in record]:
                raise EttcError(f"{path}, record {number}: the field {missing[0]!r} is missing")
            yield number, [record.get(name) for name in headings]


_TEXT = [partial(_delimited, delimiter) for delimiter in "\t,;"]
_READERS: dict[str, Sequence[Callable[[Path, Hints], Table]]] = {
    ".xlsx": [_xlsx],
    ".json": [_json],
    ".tsv": _TEXT,
    ".csv": _TEXT,
}
