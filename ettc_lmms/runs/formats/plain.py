"""Plain tables with one row a sample: question, member, response or answer, options and gold."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from ettc_lmms.extraction import extract
from ettc_lmms.runs.formats import columns
from ettc_lmms.runs.formats.lines import fault
from ettc_lmms.runs.formats.notation import Notation, Options
from ettc_lmms.runs.formats.rows import Rows
from ettc_lmms.runs.parts import OpenRecord, replies_of
from ettc_lmms.runs.record import Record
from ettc_lmms.runs.source import Hints, Part, Source

_BATCH = 1 << 25
"""Rows are gathered by question and member, about this many bytes at a time."""
_A_SAMPLE = ("response", "answer", "sample")


class _Gathered(NamedTuple):
    """Rows that differ only in their sample, with the cells that they share."""

    line: int
    shared: dict[str, str]
    rows: list[list[str]]


def source(path: Path, hints: Hints, rows: Callable[[Path, str | None], Rows]) -> Source:
    """Present a table whose rows `rows` reads."""
    table = _Table(path, partial(rows, path, hints.encoding), hints)
    return Source(path, table.parts, responses="response" in table.columns, scattered=True)


class _Table:
    def __init__(self, path: Path, rows: Callable[[], Rows], hints: Hints) -> None:
        self.path, self.rows = path, rows
        line, headings = next(rows())
        try:
            self.columns = columns.locate(headings)
        except ValueError as error:
            raise fault(path, line, error) from None
        self.golds = Notation("gold", hints.gold_as, partial(self._column, "gold"))
        self.answers = Notation("answer", hints.answer_as, partial(self._column, "answer"))

    def parts(self) -> Iterator[Part]:
        spellings: dict[str, str] = {}
        numbers: dict[tuple[str, str, str], set[str]] = {}
        for line, shared, rows in self._gathered():
            task, member = shared.get("task", ""), shared["member"]
            try:
                record = self._record(task, shared, rows)
                _require_one_spelling(member, spellings)
                if cells := self._cells("sample", rows):
                    _require_new(cells, numbers.setdefault((task, record.id, member), set()))
            except ValueError as error:
                raise fault(self.path, line, error) from None
            yield Part(line, task, record)

    def _record(self, task: str, shared: dict[str, str], rows: list[list[str]]) -> Record:
        key = "id" if "id" in shared else "question"
        for name in (key, "member", "gold"):
            if not shared[name]:
                raise ValueError(f"the {name!r} cell is empty")
        options, member = _options(shared), shared["member"]
        answers = self._cells("answer", rows)
        texts = self._cells("response", rows) or answers
        votes = {
            cell: self._vote(task, cell, options) for cell in dict.fromkeys(answers) if options
        }
        gold = self.golds.index(task, shared["gold"], options) if options else 0
        if gold is None:
            raise ValueError(f"gold {shared['gold']!r} is not one of the options {list(options)}")
        record = Record(
            id=columns.question_id(shared[key]),
            question=shared.get("question", "") if key == "id" else "",
            options=options,
            gold=gold,
            replies={member: replies_of(texts, list(map(votes.get, answers)))},
            prompt=shared.get("prompt", ""),
            categories={"category": shared["category"]} if shared.get("category") else {},
            form="" if options else "free",
        )
        if options:
            return record
        if not answers:
            return OpenRecord.read(record, shared["gold"])
        return OpenRecord.of(record, shared["gold"], {member: [a.strip() or None for a in answers]})

    def _vote(self, task: str, cell: str, options: Options) -> int | None:
        index = self.answers.index(task, cell, options)
        return extract(cell, options) if index is None else index

    def _cells(self, name: str, rows: list[list[str]]) -> list[str]:
        return list(map(itemgetter(self.columns[name]), rows)) if name in self.columns else []

    def _column(self, name: str) -> Iterator[tuple[str, str, Options]]:
        for line, shared, rows in self._gathered():
            try:
                options = _options(shared)
            except ValueError as error:
                raise fault(self.path, line, error) from None
            yield from ((shared.get("task", ""), c, options) for c in set(self._cells(name, rows)))

    def _gathered(self) -> Iterator[_Gathered]:
        names = sorted(self.columns.keys() - _A_SAMPLE)
        shared = itemgetter(*(self.columns[name] for name in names))
        text = self.columns.get("response", self.columns.get("answer", 0))
        batch: dict[tuple[str, ...], _Gathered] = {}
        rows, size = self.rows(), 0
        next(rows)
        for line, cells in rows:
            if (key := shared(cells)) not in batch:
                if size > _BATCH:
                    yield from batch.values()
                    batch, size = {}, 0
                batch[key] = _Gathered(line, dict(zip(names, map(_tidy, key), strict=True)), [])
            batch[key].rows.append(cells)
            size += len(cells[text]) + 100 * len(cells)
        yield from batch.values()


def _tidy(cell: str) -> str:
    return normalize("NFC", cell.strip())


def _options(shared: dict[str, str]) -> Options:
    if "options" in shared:
        return columns.listed(shared["options"])
    cells = [cell for name, cell in shared.items() if name.startswith("option ")]
    return columns.unpadded(cells) if cells else columns.lettered(shared["n_options"])


def _require_one_spelling(member: str, spellings: dict[str, str]) -> None:
    """A slip in one row would otherwise become a member whose one sample has no entropy."""
    other = spellings.setdefault(normalize("NFKC", member).casefold().rstrip("."), member)
    if other != member:
        raise ValueError(
            f"are {other!r} and {member!r} one member? Spell them alike, or rename one"
        )


def _require_new(numbers: list[str], seen: set[str]) -> None:
    for number in filter(None, numbers):
        if number in seen:
            raise ValueError(f"this member's sample {number} of this question is in the file twice")
        seen.add(number)
