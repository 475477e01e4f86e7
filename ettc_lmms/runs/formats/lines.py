"""Lines of text and of JSON, with faults that name the file and the line."""

import gzip
import json
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ettc_lmms.errors import EttcError
from ettc_lmms.runs.record import Record
from ettc_lmms.runs.source import Part


def fault(path: Path, line: int, cause: object) -> EttcError:
    """Return the error for a bad line."""
    return EttcError(f"{path}, line {line}: {cause}")


def text_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """Yield the lines of a text file, gzipped or not, with their endings."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    line = 1
    try:
        with opener(path, "rb") as raw:
            encoding = encoding or json.detect_encoding(raw.read(4))
        with opener(path, "rt", encoding=encoding, newline="") as file:
            for text in file:
                yield text
                line += 1
    except EOFError:
        raise fault(path, line, "the file is cut short") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise fault(path, line, f"the compressed data is damaged ({error})") from None
    except UnicodeDecodeError as error:
        line += error.object.count(b"\n", 0, error.start)
        remedy = "save it as UTF-8, or name its encoding, as in --encoding cp1252"
        raise fault(path, line, f"this is not {error.encoding} text; {remedy}") from None
    except LookupError:
        raise EttcError(f"there is no text encoding named {encoding!r}") from None


def json_lines(path: Path, encoding: str | None = None) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each line's number and object. Blank lines are skipped."""
    for line, text in enumerate(text_lines(path, encoding), 1):
        if text.isspace():
            continue
        try:
            row = json.loads(text)
        except (ValueError, RecursionError) as error:
            cause = "not valid JSON" if text.endswith(("\n", "\r")) else "the file is cut short"
            raise fault(path, line, f"{cause} ({getattr(error, 'msg', error)})") from None
        if not isinstance(row, dict):
            raise fault(path, line, "each line must hold one JSON object")
        yield line, row


def parts_of(
    path: Path,
    lines: Callable[[], Iterator[tuple[int, dict[str, Any]]]],
    parse: Callable[[Mapping[str, Any]], Record],
    task: str = "",
    expected: int = 0,
) -> Iterator[Part]:
    """Read a file with one question a line. `parse` raises ValueError or TypeError on a bad one."""
    line, found = 1, 0
    for line, row in lines():
        try:
            record = parse(row)
        except (ValueError, TypeError) as error:
            raise fault(path, line, error) from None
        yield Part(line, task or str(row.get("task") or ""), record)
        found += 1
    require_all(path, line, found, expected)


def require_all(path: Path, last_line: int, found: int, expected: int) -> None:
    """Refuse a file that ends between two lines, before its run's last question."""
    if found < expected:
        cause = f"the file is cut short: it holds {found:,} of {expected:,} questions"
        raise fault(path, last_line + 1, cause)


def field(row: Mapping[str, Any], key: str, *kinds: type) -> Any:
    """Return a field of a JSON object, or raise ValueError with the cause."""
    if key not in row:
        raise ValueError(f"the field {key!r} is missing")
    if not isinstance(row[key], kinds):
        raise ValueError(f"the field {key!r} cannot be {json.dumps(row[key])[:60]}")
    return row[key]
