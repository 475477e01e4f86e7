"""What image cells hold. No picture stays in memory."""

import binascii
import os
import re
import tempfile
import threading
import weakref
from pathlib import Path
from typing import Any, NamedTuple

from .cells import strings, text

_LONGEST_REFERENCE = 64
"""In a VLMEvalKit TSV, a cell of up to this length is another row's index."""
_LONGEST_PATH = 1024
_DATA_URI = re.compile(r"data:image/[\w.+-]+;base64,")
_FILE_NAME = re.compile(r"\.(?:png|jpe?g|webp|gif|bmp|tiff?)['\"\]]*\Z", re.IGNORECASE)


class Span(NamedTuple):
    """An embedded picture's place in the temporary file."""

    start: int
    length: int


class Reference(NamedTuple):
    """A cell that is neither a picture nor a file's path, so perhaps another row's id."""

    cell: str
    tried: Path


class Pictures:
    """Files are left where they are, and embedded pictures go to a nameless temporary file."""

    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._scratch.close)

    def add(self, cell: Any, folder: Path) -> list[Path | Span | Reference]:
        """Return where a cell's pictures are. Raise ValueError if it makes no sense."""
        if isinstance(cell, dict):  # as `datasets` stores an image
            return self.add(cell.get("bytes") or cell.get("path"), folder)
        if isinstance(cell, bytes):
            return [self._keep(cell)]
        if (several := strings(cell)) is not None:
            return [place for each in several for place in self.add(each, folder)]
        if not (name := text(cell, "image", tidy=False)):
            return []
        path = folder / name.replace("\\", "/") if len(name) < _LONGEST_PATH else None
        if path and os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a long name
            return [path]
        if path and not _DATA_URI.match(name) and (len(name) <= _LONGEST_REFERENCE or "." in name):
            return [Reference(name, path)]
        try:
            return [self._keep(binascii.a2b_base64(name.rpartition(",")[2]))]
        except ValueError as error:
            raise ValueError(f"its image is neither a file nor whole base64 ({error})") from None

    def read(self, place: Path | Span) -> bytes:
        """Return a picture's file."""
        if isinstance(place, Path):
            return place.read_bytes()
        with self._lock:
            self._scratch.seek(place.start)
            return self._scratch.read(place.length)

    def _keep(self, data: bytes) -> Span:
        return Span(self._scratch.tell(), self._scratch.write(data))


def is_picture(cell: Any) -> bool:
    """Whether a cell looks as if it held a picture, or named one."""
    if isinstance(cell, list):
        return any(map(is_picture, cell))
    if isinstance(cell, str):
        return bool(_FILE_NAME.search(cell[-16:].strip())) or cell.startswith(
            ("data:image/", "iVBORw0KGgo", "/9j/")  # a PNG and a JPEG in base64
        )
    return isinstance(cell, bytes) or (isinstance(cell, dict) and "bytes" in cell)
