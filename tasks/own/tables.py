"""Every kind of source as the same headings and rows. Nothing is kept between runs."""

import glob
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import datasets
import pyarrow as pa
import pyarrow.parquet as pq

from ettc_lmms.errors import EttcError
from ettc_lmms.runs.formats.lines import json_lines, text_lines
from ettc_lmms.runs.formats.rows import csv_rows

from . import layout
from .description import Description

_BATCH_ROWS = 32
Cells = Mapping[str, Any]


class Table(NamedTuple):
    """One file, or a split on the Hub.

    Attributes:
        folder: What its image paths are relative to.
        unit: What the rows' numbers count, "line" or "row".
    """

    name: str
    folder: Path
    unit: str
    headings: Sequence[str]
    rows: Iterable[tuple[int, Cells]]


def read(description: Description) -> Iterator[Table]:
    """Yield the split, or each file that `data` names."""
    if description.hub:
        yield _hub(description)
        return
    pattern = Path(description.data.replace("\\", "/")).expanduser()
    named = description.folder / pattern
    matches = sorted(glob.glob(str(pattern), root_dir=description.folder))  # noqa: PTH207
    paths = [named] if named.exists() else [description.folder / match for match in matches]
    if not paths:
        raise EttcError(
            f"there is no file {named}. 'data' is relative to the task's file, and the id of a "
            "Hugging Face data set goes under 'hub'"
        )
    for path in paths:
        suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        if suffix not in _READERS:
            raise EttcError(
                f"{path} is not a {', '.join(_READERS)} file. Save a spreadsheet as CSV in UTF-8, "
                "and name several files by a pattern, such as data/*.parquet"
            )
        if suffix != ".parquet" and not any(map(str.strip, text_lines(path, description.encoding))):
            raise EttcError(f"{path} is empty")
        yield _READERS[suffix](path, description)


def _csv(path: Path, description: Description) -> Table:
    rows = csv_rows(path, description.encoding, partial(layout.role, description.columns))
    _, headings = next(rows)
    cells = ((line, dict(zip(headings, row, strict=True))) for line, row in rows)
    return Table(str(path), path.parent, "line", headings, cells)


def _jsonl(path: Path, description: Description) -> Table:
    """A line may leave out a field that it has no use for, so all lines give the headings."""

    def rows() -> Iterator[tuple[int, Cells]]:
        return ((line, _with_fields(row)) for line, row in json_lines(path, description.encoding))

    headings = list(dict.fromkeys(key for _, row in rows() for key in row))
    return Table(str(path), path.parent, "line", headings, rows())


def _parquet(path: Path, description: Description) -> Table:
    def batches() -> Iterator[pa.RecordBatch]:
        try:
            with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
                yield file.schema_arrow.empty_table()
                yield from file.iter_batches(_BATCH_ROWS, use_threads=False)
        except (OSError, pa.ArrowException) as error:
            raise EttcError(f"cannot read {path} as Parquet: {error}") from error

    rest = batches()
    return _arrow(str(path), path.parent, next(rest).schema, rest)


def _hub(description: Description) -> Table:
    hub, split = description.hub, description.split
    if Path(hub).exists():  # `datasets` would read it, and later serve its old rows from a cache.
        raise EttcError(f"'hub' names the local path {hub}; name its files under 'data'")
    try:
        table = datasets.load_dataset(hub, description.config, split=split).data.table
    except Exception as error:  # The library's errors share no base class.
        raise EttcError(
            f"cannot load split {split!r} of {hub} from the Hugging Face Hub "
            f"({type(error).__name__}: {error})"
        ) from error
    name = f"{hub} ({split})"
    return _arrow(name, description.folder, table.schema, table.to_batches(_BATCH_ROWS))


def _arrow(name: str, folder: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Table:
    headings = list(dict.fromkeys([*schema.names, *schema.empty_table().flatten().column_names]))
    rows = (_with_fields(row) for batch in batches for row in batch.to_pylist())
    return Table(name, folder, "row", headings, enumerate(rows, 1))


def _with_fields(row: Cells) -> Cells:
    """Add field `b` of column `a` as the column `a.b`."""
    nested = ((name, cell) for name, cell in row.items() if isinstance(cell, dict))
    return {**row, **{f"{name}.{key}": cell[key] for name, cell in nested for key in cell}}


_READERS = {".csv": _csv, ".tsv": _csv, ".txt": _csv, ".jsonl": _jsonl, ".parquet": _parquet}
