"""CSV and JSON lines as the same rows of text cells. The first row holds the headings."""

import csv
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from ettc_lmms.runs.formats.columns import role
from ettc_lmms.runs.formats.lines import fault, field, json_lines, text_lines

Rows = Iterator[tuple[int, list[str]]]
Role = Callable[[str], str | None]
"""Takes a heading to what its column holds. A column whose role has a space may be left off."""

_OPTIONAL = ("category", "prompt", "sample")
LINES_ABOVE = 20
"""How far down the headings are looked for."""


def csv_rows(path: Path, encoding: str | None, role: Role = role) -> Rows:
    """Yield each row with its first line. Titles, empty rows and repeated headings are skipped."""
    csv.field_size_limit(2**31 - 1)
    above, delimiter, headings = _headings(path, encoding, role)
    yield above + 1, headings
    needed = [c for c, name in enumerate(map(role, headings)) if name and " " not in name]
    lines = islice(text_lines(path, encoding), above + 1, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    width, line = len(headings), above + 2
    try:
        for cells in reader:
            if cells != headings and any(map(str.strip, cells)):
                if len(cells) != width:
                    cells = _fitted(cells, width, max(needed))
                yield line, cells
            line = above + reader.line_num + 2
    except (csv.Error, ValueError) as error:
        ended = "the file is cut short, or a quote is never closed"
        raise fault(path, line, ended if "end of data" in str(error) else error) from None


def json_keys(path: Path, encoding: str | None) -> list[str]:
    """Return the fields of all lines: a later question may have an option that the first lacks."""
    return list({key: None for _, row in json_lines(path, encoding) for key in row})


def json_rows(path: Path, encoding: str | None, keys: list[str]) -> Rows:
    """Yield these fields of every line. A list of responses gives a row each."""
    yield next(json_lines(path, encoding))[0], keys
    roles = list(map(role, keys))
    needed = [
        key
        for key, name in zip(keys, roles, strict=True)
        if name and " " not in name and name not in _OPTIONAL
    ]
    sampled = [c for c, name in enumerate(roles) if name in ("response", "answer")]
    for line, row in json_lines(path, encoding):
        try:
            for key in needed:
                field(row, key, object)
            cells = [
                _cell(row.get(key)) if name else "" for key, name in zip(keys, roles, strict=True)
            ]
            lists = [value if isinstance(value := row[keys[c]], list) else [value] for c in sampled]
            if len(set(map(len, lists))) > 1:
                raise ValueError("the responses and answers differ in number")
        except ValueError as error:
            raise fault(path, line, error) from None
        for sample in zip(*lists, strict=True):
            for column, value in zip(sampled, sample, strict=True):
                cells[column] = _cell(value)
            yield line, cells.copy()


def _headings(path: Path, encoding: str | None, role: Role) -> tuple[int, str, list[str]]:
    """Find the line and delimiter that give the most of our column names."""
    found = []
    for above, text in enumerate(islice(text_lines(path, encoding), LINES_ABOVE)):
        for delimiter in ",;\t|":
            with suppress(csv.Error):
                cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
                names = {name for name in map(role, cells) if name and " " not in name}
                found.append((len(names), (above, delimiter, cells)))
    return max(found, key=lambda each: each[0])[1]


def _fitted(cells: list[str], width: int, last_needed: int) -> list[str]:
    if any(map(str.strip, cells[width:])):
        raise ValueError(f"{len(cells)} cells stand under {width} headings; is a quote missing?")
    if len(cells) <= last_needed:
        raise ValueError(f"the row is cut short: it has {len(cells)} of {width} cells")
    return (cells + [""] * width)[:width]


def _cell(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value)
    return "" if value is None else str(value)
