"""Aligned columns for a terminal."""

import shutil
import textwrap
from collections.abc import Iterator, Sequence
from itertools import takewhile

from ettc_lmms.tables.results import Results
from ettc_lmms.tables.table import Table
from ettc_lmms.tables.writers.text import printable

_GAP = "  "
_HEADING = 12
"""A longer heading wraps, unless its column is wider anyway."""


def write(results: Results, tables: Sequence[Table]) -> str:
    """Return the tables, each with its notes. The run's notes come last, to be seen."""
    width = shutil.get_terminal_size((160, 24)).columns
    blocks = []
    said: list[str] = []
    for table in tables:
        notes = [note for note in table.notes if not any(note in earlier for earlier in said)]
        said += notes
        lines = [printable(table.title), *_grid(table, width)]
        blocks.append("\n".join([*lines, *(_wrapped(note, width) for note in notes)]))
    blocks += (_wrapped(f"Note. {note}", width) for note in results.notes())
    return "\n\n".join(blocks) + "\n"


def _grid(table: Table, width: int) -> Iterator[str]:
    """Yield the lines. Columns that do not fit continue below, after the rows' labels again."""
    if not table.rows:
        return
    cells = [list(map(printable, column)) for column in zip(*table.shown(), strict=True)]
    headings = [
        textwrap.wrap(printable(column.title), max(_HEADING, *map(len, texts)))
        for column, texts in zip(table.columns, cells, strict=True)
    ]
    height = max(map(len, headings))
    columns = []
    for column, heading, texts in zip(table.columns, headings, cells, strict=True):
        size = max(map(len, [*heading, *texts]))
        lines = [*[""] * (height - len(heading)), *heading, "-" * size, *texts]
        columns.append(
            [(str.ljust if column.kind == "text" else str.rjust)(t, size) for t in lines]
        )
    labels = columns[: len(list(takewhile(lambda column: column.kind == "text", table.columns)))]
    pages = [[*labels, columns[len(labels)]]]
    for lines in columns[len(labels) + 1 :]:
        if len(_GAP.join(each[0] for each in (*pages[-1], lines))) > width:
            pages.append([*labels])
        pages[-1].append(lines)
    for page in pages:
        yield ""
        yield from (_GAP.join(line).rstrip() for line in zip(*page, strict=True))


def _wrapped(note: str, width: int) -> str:
    return textwrap.fill(
        printable(note), min(width, 100), break_long_words=False, break_on_hyphens=False
    )
