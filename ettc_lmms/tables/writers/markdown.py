"""Markdown pipe tables."""

import re
from collections.abc import Iterable, Sequence

from ettc_lmms.tables.results import Results
from ettc_lmms.tables.table import Table
from ettc_lmms.tables.writers.text import printable

# Brackets are markup only before "(" or ":", and "_" only at the edge of a word.
_MARKUP = re.compile(r"[\\`*<>|~$&#@]|\](?=[(:])|:(?=//)|(?<=www)\.|(?<![^\W_])_|_(?![^\W_])")


def write(results: Results, tables: Sequence[Table]) -> str:
    """Return the run's notes, then each table under a heading."""
    blocks = [f"**Note.** {_escaped(note)}" for note in results.notes()]
    for table in tables:
        blocks.append(f"### {_escaped(table.title)}")
        if table.rows:
            heading = _row(column.title for column in table.columns)
            rule = "".join("|:--" if column.kind == "text" else "|--:" for column in table.columns)
            blocks.append("\n".join([heading, rule + "|", *map(_row, table.shown())]))
        blocks += map(_escaped, table.notes)
    return "\n\n".join(blocks) + "\n"


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_escaped, cells))} |"


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text))
