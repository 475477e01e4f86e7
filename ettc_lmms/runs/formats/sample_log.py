"""Sample logs of other lmms-eval tasks. They need responses, options and a gold answer."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ettc_lmms.runs.formats.harness import beside, task_of
from ettc_lmms.runs.formats.lines import fault, field, json_lines, require_all
from ettc_lmms.runs.formats.notation import Notation, Options
from ettc_lmms.runs.formats.prompt_options import options_in
from ettc_lmms.runs.parts import replies_of
from ettc_lmms.runs.record import Record
from ettc_lmms.runs.source import Hints, Lacking, Part, Source


class _Entry(NamedTuple):
    """What a line says of its question. `size` is its number of responses, then their length."""

    doc_id: int
    id: str
    options: Options
    target: str
    size: tuple[int, int]


def recognises(path: Path, first: Mapping[str, Any]) -> bool:
    """Go by the fields that the harness always writes."""
    return "doc_id" in first and not first.keys().isdisjoint(("filtered_resps", "doc_hash"))


def source(path: Path, hints: Hints) -> Source:
    """Read the log once, to see whether it holds what is needed."""
    task = task_of(path)
    counts = beside(path, "n-samples", task) or {}
    entries = _entries(path, hints)
    require_all(path, max(entries), len(entries), min(counts.values(), default=0))
    usable = {line: entry for line, entry in entries.items() if entry.options}
    if not usable:
        lack = "neither its prompts nor its metrics list a question's options"
        raise Lacking(f"{path}, line {min(entries)}: {lack}, so its responses cannot be votes")
    notation = Notation(
        "gold", hints.gold_as, lambda: ((task, e.target, e.options) for e in usable.values())
    )
    golds = {}
    for line, entry in usable.items():
        try:
            golds[line] = notation.index(task, entry.target, entry.options)
        except ValueError as error:
            raise fault(path, line, error) from None
    known = {line: gold for line, gold in golds.items() if gold is not None}
    if not known:
        line, entry = next(iter(usable.items()))
        lack = f"the target {entry.target[:40]!r} is none of the options, nor is any other line's"
        raise Lacking(f"{path}, line {line}: {lack}, so there are no gold answers")
    name = beside(path, "model_name") or beside(path, "config", "model")
    model = str(name or path.resolve().parent.name)

    def parts() -> Iterator[Part]:
        for line, row in json_lines(path, hints.encoding):
            if line in known:
                members = _responses(row)
                names = [f"{model} {m + 1}" for m in range(len(members))]
                replies = zip(
                    names if names[1:] else [model], map(replies_of, members), strict=True
                )
                id, options = entries[line].id, entries[line].options
                record = Record(id, "", options, known[line], dict(replies), row["input"])
                yield Part(line, task, record)

    header: dict[str, Any] = {"task": task} if task else {}
    header["subset"] = "a sample log's multiple-choice questions, not the task's official score"
    if len(entries) < counts.get("original", 0):
        header["available"] = counts["original"]
    return Source(path, parts, header, list(_notes(path, entries, usable, known)))


def _entries(path: Path, hints: Hints) -> dict[int, _Entry]:
    """Each filter chain logs every question. Return, by line, the chain that kept the most."""
    chains: dict[int, dict[int, _Entry]] = {}
    seen: Counter[int] = Counter()
    for line, row in json_lines(path, hints.encoding):
        try:
            doc_id = field(row, "doc_id", int)
            texts = [text for member in _responses(row) for text in member]
            entry = _Entry(
                doc_id,
                str(_metric(row, "question_id", "id", default=doc_id)),
                _options(row),
                field(row, "target", str),
                (len(texts), sum(map(len, texts))),
            )
        except Lacking as error:
            raise Lacking(f"{path}, line {line}: {error}") from None
        except ValueError as error:
            raise fault(path, line, error) from None
        chains.setdefault(seen[doc_id], {})[line] = entry
        seen[doc_id] += 1
    fullest = max(
        chains.values(),
        key=lambda chain: list(map(sum, zip(*(e.size for e in chain.values()), strict=True))),
    )
    if len({entry.id for entry in fullest.values()}) == len(fullest):
        return fullest
    return {line: entry._replace(id=str(entry.doc_id)) for line, entry in fullest.items()}


def _responses(row: Mapping[str, Any]) -> list[list[str]]:
    """Return one list of texts a member. An ensemble's log has a list a sample."""
    found = field(row, "resps" if "resps" in row else "filtered_resps", str, list)
    items = [found] if isinstance(found, str) else found
    samples = [item if isinstance(item, list) else [item] for item in items]
    if samples and all(sample[1:] in (["True"], ["False"]) for sample in samples):
        raise Lacking("it holds log-likelihoods, not sampled responses")
    if len(set(map(len, samples))) != 1 or not all(isinstance(t, str) for s in samples for t in s):
        raise ValueError("the responses must be a text or a list of texts")
    return list(map(list, zip(*samples, strict=True)))


def _options(row: Mapping[str, Any]) -> Options:
    prompt = field(row, "input", str)
    listed = _metric(row, "choices", "options", default=None)
    if isinstance(listed, list):
        return tuple(str(option).strip() for option in listed)
    return options_in(prompt)


def _metric(row: Mapping[str, Any], *keys: str, default: Any) -> Any:
    """The harness drops the doc, but many tasks copy its id or options into a metric's value."""
    metrics = [value for value in row.values() if isinstance(value, dict)]
    return next((metric[key] for key in keys for metric in metrics if key in metric), default)


def _notes(
    path: Path,
    entries: Mapping[int, _Entry],
    usable: Mapping[int, _Entry],
    known: Mapping[int, int],
) -> Iterator[str]:
    for every, kept, why in (
        (entries, usable, "list no options"),
        (usable, known, "have a target that is none of their options"),
    ):
        if lines := every.keys() - kept.keys():
            yield (
                f"{len(lines):,} of the {len(entries):,} questions in {path.name} {why} and are "
                f"left out, the first on line {min(lines)}."
            )
    if all(entry.size[0] == 1 for entry in entries.values()):
        yield (
            "A sample log holds one response a question, so its entropy says nothing. To log all "
            "repeats, a task needs the filter take_first_k in place of the default take_first."
        )
