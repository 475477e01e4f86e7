"""Cells as text, whether they come typed or as a spreadsheet wrote them."""

import ast
import json
import warnings
from collections.abc import Sequence
from contextlib import suppress
from string import ascii_uppercase
from typing import Any
from unicodedata import normalize

from ettc_lmms.runs.formats import columns
from ettc_lmms.runs.formats.notation import Options

_FAILED_FORMULAS = {"#NAME?", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#ERROR!", "#N/A"}


def text(cell: Any, what: str, tidy: bool = True) -> str:
    """Return a cell's text, or "" for an empty one. "None" is text.

    Args:
        cell: Its value.
        what: What it holds, for messages.
        tidy: Write line ends and accents one way, as a file's name must not be.
    """
    if isinstance(cell, list | dict | bytes):
        raise ValueError(f"its {what} is not text: {cell!r:.60}")
    words = "" if cell is None or cell != cell else str(cell).strip()  # NaN differs from itself
    if words in _FAILED_FORMULAS:
        raise ValueError(f"its {what} is a spreadsheet's error, {words}; format the cell as text")
    if not tidy:
        return words
    return normalize("NFC", words.replace("\r\n", "\n").replace("\r", "\n"))


def strings(cell: Any) -> list[Any] | None:
    """Return the items of a list, or of a list of quoted texts written in one cell."""
    if isinstance(cell, list):
        return cell
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                with warnings.catch_warnings(action="ignore"):  # of escapes such as '\pi'
                    items = parse(cell.strip())
                if isinstance(items, list) and all(isinstance(item, str) for item in items):
                    return items
    return None


def options(cells: Sequence[Any]) -> Options:
    """Return the options in one list cell or a cell each. Padding stays, as letters count it."""
    if len(cells) == 1:
        (cell,) = cells
        if isinstance(cell, dict) and sorted(cell) == list(ascii_uppercase[: len(cell)]):
            cell = [cell[letter] for letter in sorted(cell)]
        cells = cell if isinstance(cell, list) else columns.listed(text(cell, "list of options"))
    padded = tuple(text(cell, "option") for cell in cells)
    return padded if columns.unpadded([option for option in padded if option]) else ()
