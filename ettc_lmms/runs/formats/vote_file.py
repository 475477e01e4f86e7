"""Vote files: JSON lines of `{"id", "gold", "n_options", "votes": {member: [answers]}}`."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from string import ascii_uppercase
from types import NoneType
from typing import Any

from ettc_lmms.runs.formats.lines import field, json_lines, parts_of
from ettc_lmms.runs.parts import OpenRecord, replies_of
from ettc_lmms.runs.record import Record
from ettc_lmms.runs.source import Hints, Source


def recognises(path: Path, first: Mapping[str, Any]) -> bool:
    """Go by the votes, or by the other fields where only the votes are missing."""
    return "votes" in first or first.keys() == {"id", "gold", "n_options"}


def source(path: Path, hints: Hints) -> Source:
    """Present a vote file."""
    lines = partial(json_lines, path, hints.encoding)
    return Source(path, partial(parts_of, path, lines, _record), responses=False)


def _record(row: Mapping[str, Any]) -> Record:
    id = str(field(row, "id", str, int))
    gold = str(field(row, "gold", str, int, float)).strip()
    count = field(row, "n_options", int, float, NoneType)
    votes = field(row, "votes", dict)
    texts = {
        member: ["" if vote is None else str(vote).strip() for vote in field(votes, member, list)]
        for member in votes
    }
    if count is None:
        replies = {member: replies_of(cast) for member, cast in texts.items()}
        answers = {member: [text or None for text in cast] for member, cast in texts.items()}
        return OpenRecord.of(Record(id, "", (), 0, replies), gold, answers)
    if count not in range(1, len(ascii_uppercase) + 1):
        raise ValueError(f"n_options must be 1 to 26, or null for an open question, not {count}")
    letters = ascii_uppercase[: int(count)]
    codes = {letter: index for index, letter in enumerate(letters)}
    if strays := set().union(*texts.values()) - {"", *codes} | {gold} - {*codes}:
        raise ValueError(
            f"{min(strays)!r} is not one of the options A to {letters[-1]}; gold and votes are "
            "capital letters, and a vote for no option is null"
        )
    replies = {m: replies_of(cast, list(map(codes.get, cast))) for m, cast in texts.items()}
    return Record(id, "", tuple(letters), codes[gold], replies)
