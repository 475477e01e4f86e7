"""CSV: fractions at full precision under the columns' keys, and an empty cell where undefined."""

import csv
import io
import re
from collections.abc import Sequence

from ettc_lmms.tables.results import Results
from ettc_lmms.tables.table import Table
from ettc_lmms.tables.writers.text import printable

Row = dict[str, str | float | None]


def write(results: Results, tables: Sequence[Table]) -> str:
    """Return the tables with a row a benchmark as one sheet, then any others after empty lines."""
    labels = [group.label for group in results.groups]
    main: list[Row] = [{} for _ in labels]
    sheets = [main]
    for table in tables:
        if [row[0] for row in table.rows] == labels and table.columns[1].kind != "text":
            for row, more in zip(main, table.records(), strict=True):
                row.update(more)
        elif table.rows:
            sheets.append(table.records())
    return "\n".join(_sheet(rows) for rows in sheets if any(rows))


def _sheet(rows: Sequence[Row]) -> str:
    text = io.StringIO()
    lines = [list(rows[0]), *(row.values() for row in rows)]
    csv.writer(text, lineterminator="\n").writerows(map(_inert, line) for line in lines)
    return text.getvalue()


def _inert(cell: str | float | None) -> str | float | None:
    """Keep a spreadsheet from running text as a formula, even one that splits at semicolons."""
    if not isinstance(cell, str):
        return cell
    return re.sub(r"(^|;)(?=[ \"]*[=+\-@])", r"\1'", printable(cell))
