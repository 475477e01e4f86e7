"""The harness's sample log of an ETTC task, which holds the votes but no pictures."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from types import NoneType
from typing import Any

from ettc_lmms.runs.formats.checks import checked
from ettc_lmms.runs.formats.harness import beside, task_of
from ettc_lmms.runs.formats.lines import field, json_lines, parts_of
from ettc_lmms.runs.record import Record, Replies
from ettc_lmms.runs.source import Hints, Source


def recognises(path: Path, first: Mapping[str, Any]) -> bool:
    """Go by the metric that carries the votes."""
    return isinstance(first.get("question"), dict) and "votes" in first["question"]


def source(path: Path, hints: Hints) -> Source:
    """Take the header from the results file, if that lies beside the log."""
    task = task_of(path)
    header = beside(path, "ettc", task) or {"subset": "an ETTC task's, from its sample log alone"}
    lines = partial(json_lines, path, hints.encoding)
    parts = partial(parts_of, path, lines, _record, task, header.get("questions", 0))
    return Source(path, parts, header)


def _record(row: Mapping[str, Any]) -> Record:
    about, texts = field(row, "question", dict), field(row, "filtered_resps", list)
    votes, cut_off = field(about, "votes", dict), field(about, "cut_off", dict)
    if len(texts) != len(votes) or not all(isinstance(each, list) for each in texts):
        raise ValueError("'filtered_resps' must hold one list of responses a member")
    replies = {
        m: Replies(each, field(votes, m, list), (None,) * len(each), field(cut_off, m, list))
        for m, each in zip(votes, texts, strict=True)
    }
    record = Record(
        id=field(about, "id", str),
        question="",
        options=field(about, "options", list),
        gold=field(about, "gold", int, NoneType),
        replies=replies,
        prompt=field(row, "input", str),
        lettered=field(about, "lettered", bool),
        categories=field(about, "categories", dict),
    )
    return checked(record, about)
