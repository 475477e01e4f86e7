"""A split's kept rows: text in memory, images on disk until they are asked for."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import reduce
from typing import NamedTuple, overload

import pyarrow as pa
import pyarrow.compute as pc

from ettc_lmms.errors import EttcError
from ettc_lmms.questions import images
from ettc_lmms.questions.question import Question

from .benchmark import Benchmark
from .rows import to_question


class _Kept(NamedTuple):
    question: Question
    position: int
    image_columns: tuple[str, ...]


class Questions(Sequence[Question]):
    """The kept rows of a benchmark, in order. All but their images is checked on creation.

    Attributes:
        benchmark: The benchmark that they belong to.
        source: The data set's id on the Hub, or that the rows are a local copy or built in.
    """

    def __init__(self, benchmark: Benchmark, table: pa.Table, source: str) -> None:
        self.benchmark = benchmark
        self.source = source
        self._images: dict[str, pa.ChunkedArray] = {}
        text = table.drop_columns(list(benchmark.images))
        for name in benchmark.images:
            self._images[name], attached = self._image_column(table, name)
            text = text.append_column(name, attached)
        kept: dict[str, _Kept] = {}
        for position, row in enumerate(text.to_pylist()):
            if not benchmark.keep(row):
                continue
            own_id = row[benchmark.id_column] if benchmark.id_column else position
            if own_id in (None, ""):
                raise self._error(f"at position {position}", f"it has no {benchmark.id_column!r}")
            row_id = str(own_id)
            if row_id in kept:
                raise self._error(row_id, "another row has the same id")
            try:
                question, image_columns = to_question(benchmark, row_id, row)
            except (KeyError, TypeError) as error:
                raise self._error(row_id, f"a cell has the wrong form ({error!r})") from error
            except ValueError as error:
                raise self._error(row_id, error) from error
            kept[row_id] = _Kept(question, position, image_columns)
        if not kept:
            raise EttcError(
                f"{benchmark.title}: none of the {len(table)} rows of {source} is kept. "
                f"The task is {benchmark.subset}."
            )
        self._kept = list(kept.values())

    def __len__(self) -> int:
        return len(self._kept)

    @overload
    def __getitem__(self, index: int) -> Question: ...
    @overload
    def __getitem__(self, index: slice) -> list[Question]: ...
    def __getitem__(self, index: int | slice) -> Question | list[Question]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        return replace(self.without_images(index), images=self._files(index))

    def without_images(self, index: int) -> Question:
        """Return a question's text alone, reading nothing from disk."""
        return self._kept[index].question

    def check_images(self, indices: Iterable[int]) -> None:
        """Raise EttcError for the first of these questions whose image no model can be shown."""
        threads = min(8, os.cpu_count() or 1)
        if self.benchmark.pictured:
            with images.refusing_truncation(), ThreadPoolExecutor(threads) as pool:
                list(pool.map(self._check_image, indices))

    def _files(self, index: int) -> tuple[bytes, ...]:
        _, position, columns = self._kept[index]
        return tuple(self._images[name][position].as_py() or b"" for name in columns)

    def _check_image(self, index: int) -> None:
        question = self[index]
        try:
            for data in question.images:
                images.check(data)
        except EttcError as error:
            raise self._error(question.id, error) from error

    def _image_column(self, table: pa.Table, name: str) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
        """Return a column's image files, and which rows have one, be it only by its path."""
        parts = table.select([name]).flatten()  # `datasets` stores a struct of bytes and path.
        files = parts[f"{name}.bytes"] if f"{name}.bytes" in parts.column_names else table[name]
        if files.type not in (pa.binary(), pa.large_binary(), pa.null()):
            raise EttcError(
                f"{self.benchmark.title}: column {name!r} of {self.source} must hold image files' "
                f"bytes, but its type is {files.type}."
            )
        return files, reduce(pc.or_, (part.is_valid() for part in parts.columns))

    def _error(self, row: str, cause: object) -> EttcError:
        return EttcError(f"{self.benchmark.title} row {row}, from {self.source}: {cause}.")
