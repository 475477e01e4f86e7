"""The store's files: JSON lines behind a header, one writer each, append only, no locks."""

import json
import os
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ettc_lmms.errors import EttcError

FORMAT = "ettc-store"
VERSION = 1
SYNC_SECONDS = 5


def store_root() -> Path:
    """Return `ETTC_STORE`, or a folder among the user's data: a cache might be cleaned."""
    data = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share")
    return Path(os.environ.get("ETTC_STORE") or data / "ettc-lmms" / "store").expanduser()


def read(path: Path) -> Iterator[dict[str, Any]]:
    """Yield a file's header, then its records. A torn line is passed over."""
    with path.open("rb") as file:
        for number, line in enumerate(file):
            try:
                record = json.loads(line)
            except ValueError:
                record = None
            whole = line.endswith(b"\n") and isinstance(record, dict)
            if number == 0 and not (whole and record.get("format") == FORMAT):
                return
            if number == 0 and record.get("version") != VERSION:
                raise EttcError(
                    f"{path} is in version {record.get('version')} of the store's format, and "
                    f"this release reads version {VERSION}: upgrade ettc-lmms"
                )
            if whole:
                yield record


class Appender:
    """A new file that only this process writes. Its name sorts by time of creation."""

    def __init__(self, folder: Path, suffix: str, header: Mapping[str, Any]) -> None:
        self.path = folder / f"{time.time_ns()}-{secrets.token_hex(4)}{suffix}"
        self._synced = time.monotonic()
        with self._explained():
            folder.mkdir(parents=True, exist_ok=True)
            self._file = self.path.open("xb", buffering=0)
        self.append({"format": FORMAT, "version": VERSION, **header})

    def append(self, record: Mapping[str, Any]) -> None:
        """Hand a record to the system at once, and to the disk every few seconds."""
        line = json.dumps(record).encode() + b"\n"
        with self._explained():
            while line:
                line = line[self._file.write(line) :]
            if time.monotonic() - self._synced > SYNC_SECONDS:
                os.fsync(self._file.fileno())
                self._synced = time.monotonic()

    def close(self) -> None:
        """Put everything on the disk."""
        with self._explained(), self._file:
            os.fsync(self._file.fileno())

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise EttcError(
                f"cannot write to the sample store at {self.path.parent.parent}: {error.strerror}. "
                "What was stored is kept: fix that or move the store with ETTC_STORE, and run again"
            ) from error
