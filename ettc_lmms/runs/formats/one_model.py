"""Files of other harnesses, with one model's responses to one task and a row a question."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ettc_lmms.runs.formats.lines import fault
from ettc_lmms.runs.formats.notation import Notation, Options
from ettc_lmms.runs.parts import replies_of
from ettc_lmms.runs.record import Record
from ettc_lmms.runs.source import Hints, Lacking, Part, Source


class Row(NamedTuple):
    """A question as its file writes it."""

    line: int
    id: str
    options: Options
    gold: str
    responses: Sequence[str]
    question: str = ""
    prompt: str = ""
    lettered: bool = True
    categories: Mapping[str, str] = {}


def source(
    path: Path, hints: Hints, rows: Callable[[], Iterator[Row]], task: str, model: str
) -> Source:
    """Present the rows that have options, and a gold answer among them."""
    heads: dict[str, Row] = {}
    for row in rows():
        if not row.id:
            raise fault(path, row.line, "the question has no id")
        if row.id in heads:
            raise fault(path, row.line, f"the id {row.id} is also on line {heads[row.id].line}")
        heads[row.id] = Row(row.line, row.id, row.options, row.gold, ())
    usable = [row for row in heads.values() if row.options]
    notation = Notation("gold", hints.gold_as, lambda: ((task, r.gold, r.options) for r in usable))
    golds = {}
    for row in usable:
        try:
            if (gold := notation.index(task, row.gold, row.options)) is not None:
                golds[row.id] = gold
        except ValueError as error:
            raise fault(path, row.line, error) from None
    lack = "options, or a gold answer among them"
    if not golds:
        raise Lacking(f"{path}: every question lacks {lack}")
    notes = []
    if left := [row.line for row in heads.values() if row.id not in golds]:
        notes.append(
            f"{len(left):,} of the {len(heads):,} questions in {path.name} lack {lack}, and are "
            f"left out, the first on line {left[0]}."
        )

    def parts() -> Iterator[Part]:
        for row in rows():
            if row.id in golds:
                asked = row.id, row.question, row.options, golds[row.id]
                replies = {model: replies_of(row.responses)}
                record = Record(*asked, replies, row.prompt, row.lettered, row.categories)
                yield Part(row.line, task, record)

    header = {"task": task} if task else {}
    header["subset"] = "another harness's multiple-choice questions, not its official score"
    return Source(path, parts, header, notes)
