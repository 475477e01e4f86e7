"""Prediction files of VLMEvalKit: a data set's columns and `prediction`, as xlsx, TSV or JSON."""

import csv
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from ettc_lmms.errors import EttcError
from ettc_lmms.runs.formats import columns, one_model
from ettc_lmms.runs.formats.lines import fault, text_lines
from ettc_lmms.runs.formats.notation import Options
from ettc_lmms.runs.formats.one_model import Row
from ettc_lmms.runs.formats.prompt_options import options_in
from ettc_lmms.runs.source import Hints, Source

_NEEDED = {"index", "question", "prediction"}
_FAILED = "Failed to obtain answer"
Table = Iterator[tuple[int, list[Any]]]
"""Each row's line and cells. The first holds the headings."""


def recognises(path: Path, hints: Hints) -> bool:
    """Go by the headings."""
    if path.suffix.lower() not in _TABLES:
        return False
    _, headings = next(_TABLES[path.suffix.lower()](path, hints), (1, []))
    return set(map(_cell, headings)) >= _NEEDED


def source(path: Path, hints: Hints) -> Source:
    """The file is `<model>_<data set>`, in the model's folder or a folder of that."""
    folders = (folder.name for folder in list(path.resolve().parents)[:2])
    model = next((name for name in folders if path.stem.startswith(f"{name}_")), path.stem)
    task = path.stem.removeprefix(model).removeprefix("_")
    hints = hints._replace(gold_as=hints.gold_as or "letter")
    return one_model.source(path, hints, partial(_rows, path, hints), task, model)


def _rows(path: Path, hints: Hints) -> Iterator[Row]:
    table = _TABLES[path.suffix.lower()](path, hints)
    headings = list(map(_cell, next(table)[1]))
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
    cells = [row.get(letter, "") for letter in ascii_uppercase]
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


def _tsv(path: Path, hints: Hints) -> Table:
    csv.field_size_limit(2**31 - 1)
    reader, line = csv.reader(text_lines(path, hints.encoding), delimiter="\t", strict=True), 1
    try:
        for cells in reader:
            if cells:
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if line > 1:  # Otherwise it is some other table.
            raise fault(
                path, line, f"the file is cut short, or a quote is open ({error})"
            ) from None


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
        headings = list(records[0])
        yield 1, headings
        for number, record in enumerate(records, 1):
            yield number, [record[name] for name in headings if name in record]


_TABLES = {".xlsx": _xlsx, ".tsv": _tsv, ".json": _json}
