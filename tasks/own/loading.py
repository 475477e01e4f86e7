"""A user's rows, all checked before any model loads."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from loguru import logger

from ettc_lmms.errors import EttcError
from ettc_lmms.questions.question import Question
from ettc_lmms.runs.formats.columns import question_id
from ettc_lmms.runs.formats.notation import Notation

from . import layout, rows, tables
from .description import Description
from .pictures import Pictures, Reference, Span, is_picture

_FAULTS_SHOWN = 10


class Entry(NamedTuple):
    """A question, the file and line that it is on, and where its pictures are."""

    question: Question
    where: str
    images: tuple[Path | Span, ...]


class _Read(NamedTuple):
    row: rows.Row
    where: str
    images: list[Path | Span | Reference]


class Loader:
    """Reads all rows before it makes questions, since one row's meaning may rest on others."""

    def __init__(self, description: Description, pictures: Pictures) -> None:
        self.description, self.pictures = description, pictures
        self._read: dict[str, _Read] = {}
        self._faults: list[str] = []

    def entries(self) -> list[Entry]:
        """Return the questions, or raise EttcError with the rows that make no sense."""
        for table in tables.read(self.description):
            self._gather(table)
        self._refuse_faults()
        column = [("", each.row.answers[0], each.row.options) for each in self._read.values()]
        golds = Notation("gold", self.description.gold_as, lambda: column)
        entries = []
        for row, where, places in self._read.values():
            with self._noting(where):
                images = self._images(row, places)
                question = rows.to_question(row, golds, bool(images), self.description.direct)
                entries.append(Entry(question, where, images))
        self._refuse_faults()
        if opened := [entry.where for entry in entries if not entry.question.options]:
            logger.info(f"Open questions, with no options: {len(opened):,}, from {opened[0]}")
        return entries

    def _refuse_faults(self) -> None:
        if self._faults:
            more = len(self._faults) - _FAULTS_SHOWN
            tail = [f"and {more:,} more rows"] if more > 0 else []
            raise EttcError("\n".join([*self._faults[:_FAULTS_SHOWN], *tail]))

    def _gather(self, table: tables.Table) -> None:
        named, before = self.description.columns, len(self._read) + len(self._faults)
        try:
            columns = layout.locate(named, table.headings)
        except ValueError as error:
            raise EttcError(f"{table.name}: {error}") from None
        folder = (table.folder / self.description.image_folder).absolute()
        used = {name for names in columns.values() for name in names}
        unused = [] if columns["image"] or "image" in named else set(table.headings) - used
        position = before
        for position, (number, cells) in enumerate(table.rows, before + 1):
            where = f"{table.name}, {table.unit} {number}"
            if forgotten := [name for name in unused if is_picture(cells.get(name))]:
                raise EttcError(
                    f"{where}: column {min(forgotten)!r} seems to hold pictures. Name it as "
                    "'image' under 'columns:' in the task's file, or write 'image: []' there"
                )
            with self._noting(where):
                row = rows.read(cells, columns, position)
                if row.id in self._read:
                    raise ValueError(f"the id {row.id!r} is taken by {self._read[row.id].where}")
                images = self.pictures.add([cells.get(name) for name in columns["image"]], folder)
                if columns["image"] and not images and not self.description.images_optional:
                    raise ValueError(
                        f"its image is missing from column {columns['image'][0]!r}. If some "
                        "questions have none, add 'images_optional: true' to the task's file"
                    )
                label = f"{where} (id {row.id})" if columns["id"] else where
                self._read[row.id] = _Read(row, label, images)
        if position == before:
            raise EttcError(f"{table.name} has no rows")
        said = "; ".join(f"{key}: {', '.join(names) or '(none)'}" for key, names in columns.items())
        logger.info(f"Read {position - before:,} rows of {table.name}, with the columns {said}")

    def _images(
        self, row: rows.Row, places: list[Path | Span | Reference]
    ) -> tuple[Path | Span, ...]:
        """Follow references, and keep the images that the text names, or all if it names none."""
        images: list[Path | Span] = []
        for place in places:
            images += self._followed(place) if isinstance(place, Reference) else [place]
        numbered = dict(enumerate(images, 1))
        return tuple(numbered[n] for n in sorted(numbered.keys() & row.named_images or numbered))

    def _followed(self, reference: Reference) -> list[Path | Span]:
        other = self._read.get(question_id(reference.cell))
        places = other.images if other else []
        if found := [place for place in places if not isinstance(place, Reference)]:
            return found
        if "://" in reference.cell:
            raise ValueError(f"its image is a web address; download it first: {reference.cell}")
        nor = "" if "." in reference.cell else ", nor a row with that id and an image"
        raise ValueError(f"its image is missing: there is no file {reference.tried}{nor}")

    @contextmanager
    def _noting(self, where: str) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            self._faults.append(f"{where}: {error}")
