"""From a table's rows to a figure's series, and the figure's file name."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ettc_lmms.tables.results import Group, Results
from ettc_lmms.tables.table import Table

Row = Mapping[str, Any]


def column(rows: Sequence[Row], key: str) -> Any:
    """Return one key's values, with NaN where undefined."""
    return np.array([row[key] for row in rows], float)


def split(rows: Sequence[Row], key: str) -> dict[str, list[Row]]:
    """Group rows by one key's value."""
    parts: dict[str, list[Row]] = {}
    for row in rows:
        parts.setdefault(row[key], []).append(row)
    return parts


def by_group(table: Table, results: Results) -> Iterator[tuple[Group, list[Row]]]:
    """Yield each row of the main table that has rows in this one, with those."""
    rows = split(table.records(), "benchmark")
    return ((group, rows[group.label]) for group in results.groups if group.label in rows)


def file_stem(kind: str, group: Group, results: Results) -> str:
    """Name a figure's files. The row's number keeps apart labels that reduce to the same slug."""
    slug = "-".join(re.findall("[a-z0-9]+", group.label.lower()))[:60]
    return f"{kind}-{results.groups.index(group) + 1}-{slug}".rstrip("-")
