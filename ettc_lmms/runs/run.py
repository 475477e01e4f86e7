"""One file's votes on one task. Of its responses only hashes are kept."""

from array import array
from dataclasses import dataclass, field, replace

from ettc_lmms.runs.formats.lines import fault
from ettc_lmms.runs.parts import conflict, extracted, merged, worded_differently
from ettc_lmms.runs.record import Record, Replies
from ettc_lmms.runs.source import Source


@dataclass(eq=False)
class Run:
    """A file's part in a task.

    Attributes:
        task: The task's name in the file, or "".
        records: By question id, without texts.
        lines: The line on which each question first appears.
        hashes: By member and question id, a hash of each response.
        reworded: The questions whose parts differ in their prompt or text.
    """

    source: Source
    task: str
    records: dict[str, Record] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)
    hashes: dict[str, dict[str, "array[int]"]] = field(default_factory=dict)

    reworded: set[str] = field(default_factory=set)

    def place(self, id: str) -> str:
        """Say where a question stands."""
        return f"{self.source.path}, line {self.lines[id]}"


def scan(source: Source, reextract: bool) -> list[Run]:
    """Read a file once, and return a run for each task in it."""
    runs: dict[str, Run] = {}
    pieces: dict[tuple[str, str], list[Record]] = {}
    for line, task, record in source.parts():
        run = runs.get(task) or runs.setdefault(task, Run(source, task))
        if first := run.records.get(record.id):
            where = f"question {record.id!r} is also on line {run.lines[record.id]}"
            if not source.scattered:
                raise fault(source.path, line, where)
            if cause := conflict(first, record):
                raise fault(source.path, line, f"{where}, with {cause}")
        for member, replies in record.replies.items():
            hashes = run.hashes.setdefault(member, {}).setdefault(record.id, array("q"))
            hashes.extend(map(hash, replies.texts))
        light = _without_texts(extracted(record, reextract and source.responses))
        if first:
            pieces.setdefault((task, record.id), [first]).append(light)
        else:
            run.records[record.id], run.lines[record.id] = light, line
    for (task, id), parts in pieces.items():
        runs[task].records[id] = merged(parts)
        if worded_differently(parts):
            runs[task].reworded.add(id)
    if not runs or not all(run.hashes for run in runs.values()):
        raise fault(source.path, 1, "the file holds no samples")
    return list(runs.values())


def _without_texts(record: Record) -> Record:
    replies = {m: Replies((), each.votes, (), each.cut_off) for m, each in record.replies.items()}
    return replace(record, replies=replies)
