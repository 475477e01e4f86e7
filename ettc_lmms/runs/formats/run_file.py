"""Run files, as the ETTC tasks write them."""

from collections.abc import Mapping
from functools import partial
from itertools import islice
from pathlib import Path, PurePath
from types import NoneType
from typing import Any

from ettc_lmms.runs.formats.checks import checked
from ettc_lmms.runs.formats.lines import fault, field, json_lines, parts_of
from ettc_lmms.runs.record import Record, Replies
from ettc_lmms.runs.source import Hints, Source
from ettc_lmms.runs.writing import FORMAT, SUFFIX, VERSION


def recognises(path: Path, first: Mapping[str, Any]) -> bool:
    """Go by the header, or by the name if the header is lost."""
    return first.get("format") == FORMAT or path.name.endswith(SUFFIX)


def source(path: Path, hints: Hints) -> Source:
    """Read the header."""
    line, header = next(json_lines(path))
    try:
        if header.get("format") != FORMAT:
            raise ValueError("the run file's header is missing")
        if (version := field(header, "version", int)) > VERSION:
            raise ValueError(
                f"the run file has format version {version}, and this ettc-lmms reads "
                f"version {VERSION}; upgrade ettc-lmms"
            )
        field(header, "task", str)
        field(header, "questions", int)
        for member in field(header, "members", dict):
            field(header["members"], member, dict)
    except ValueError as error:
        raise fault(path, line, error) from None
    parts = partial(
        parts_of,
        path,
        lambda: islice(json_lines(path), 1, None),
        partial(_record, folder=path.parent.absolute()),
        header["task"],
        header["questions"],
    )
    return Source(path, parts, header)


def _record(row: Mapping[str, Any], folder: Path) -> Record:
    replies = {
        member: Replies(*(field(each, column, list) for column in Replies._fields))
        for member, each in field(row, "replies", dict).items()
    }
    record = Record(
        id=field(row, "id", str),
        question=field(row, "question", str),
        options=field(row, "options", list),
        gold=field(row, "gold", int, NoneType),
        replies=replies,
        prompt=field(row, "prompt", str),
        lettered=field(row, "lettered", bool),
        categories=field(row, "categories", dict),
        images=[_inside(folder, name) for name in field(row, "images", list)],
    )
    return checked(record, row)


def _inside(folder: Path, name: str) -> str:
    """Runs are passed around, and a report embeds their pictures: none may point elsewhere."""
    relative = PurePath(name)
    if relative.anchor or ".." in relative.parts:
        raise ValueError(f"the picture {name!r} lies outside the run's folder")
    return str(folder / relative)
