"""A table as plain data, and how its cells read."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from ettc_lmms.analysis.statistics import Interval

Kind = Literal["text", "count", "percent", "points", "number", "p"]
Cell = str | float | Interval
"""Scores and their differences are fractions. NaN is undefined."""

UNDEFINED = "n/a"
_SPECS = {"count": ",.0f", "percent": ".2f", "points": "+.2f", "number": ".3f", "p": ".3f"}


class Column(NamedTuple):
    """A column: `key` names it for programs, and `title` for people."""

    key: str
    title: str
    kind: Kind = "percent"


class Table(NamedTuple):
    """Rows of cells, one a column, and the notes that belong under them."""

    key: str
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()

    def shown(self) -> list[list[str]]:
        """Return the rows as people read them. The texts are not escaped."""
        return [
            [show(cell, column.kind) for cell, column in zip(row, self.columns, strict=True)]
            for row in self.rows
        ]

    def records(self) -> list[dict[str, str | float | None]]:
        """Return the rows by column key, with None for undefined.

        An interval's ends get `_low` and `_high` after the key.
        """
        return [
            {
                column.key + end: defined(value)
                for cell, column in zip(row, self.columns, strict=True)
                for end, value in _spread(cell)
            }
            for row in self.rows
        ]


def show(cell: Cell, kind: Kind) -> str:
    """Write a cell out. Scores are in percent, and their differences in points."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, Interval):
        value, low, high = (show(each, kind) for each in cell)
        return value if value == UNDEFINED else f"{value} [{low}, {high}]"
    if math.isnan(cell):
        return UNDEFINED
    if kind == "p" and cell < 0.001:
        return "<0.001"
    return format(100 * cell if kind in ("percent", "points") else cell, _SPECS[kind])


def defined(value: str | float) -> str | float | None:
    """Turn NaN into None."""
    return None if isinstance(value, float) and math.isnan(value) else value


def _spread(cell: Cell) -> list[tuple[str, str | float]]:
    if isinstance(cell, Interval):
        return list(zip(("", "_low", "_high"), cell, strict=True))
    return [("", cell)]
