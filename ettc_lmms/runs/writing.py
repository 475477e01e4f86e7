"""Run files: all that scoring and reporting need of one task, beside the harness's results.

A run file is gzipped JSON lines: a header, then one `Record` a line. docs/formats.md specifies it.
"""

import gzip
import hashlib
import io
import itertools
import json
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from PIL import Image

from ettc_lmms.runs.record import Record

FORMAT = "ettc-run"
VERSION = 1
SUFFIX = ".ettc.jsonl.gz"
IMAGES = "ettc_images"


def write_run(
    folder: Path, stem: str, header: Mapping[str, Any], records: Iterable[Record]
) -> Path:
    """Write a new run file, whole or not at all, and never over another."""
    with _partial(folder) as partial:
        with gzip.open(partial, "wt", encoding="ascii", compresslevel=1) as file:
            print(json.dumps({"format": FORMAT, "version": VERSION, **header}), file=file)
            for record in records:
                replies = {member: each._asdict() for member, each in record.replies.items()}
                print(json.dumps({**vars(record), "replies": replies}), file=file)
        return partial.replace(_claim(folder, stem))


def write_image(folder: Path, data: bytes) -> str:
    """Keep a picture once for all runs in `folder`, and return its relative path."""
    kind = str(Image.open(io.BytesIO(data)).format).lower()
    name = f"{IMAGES}/{hashlib.sha256(data).hexdigest()[:32]}.{kind}"
    if not (folder / name).exists():
        with _partial(folder / IMAGES) as partial:
            partial.write_bytes(data)
            partial.replace(folder / name)
    return name


@contextmanager
def _partial(folder: Path) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f".{secrets.token_hex(8)}.partial"
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def _claim(folder: Path, stem: str) -> Path:
    """Reserve a name that no other run has, even one that started in the same second."""
    copies = itertools.count(2)
    path = folder / f"{stem}{SUFFIX}"
    while True:
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            path = folder / f"{stem}-{next(copies)}{SUFFIX}"
        else:
            return path
