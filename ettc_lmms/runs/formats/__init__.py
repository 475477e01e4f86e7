"""One reader a format. To add a format, write a module like these and list it in `_JSON_LINES`."""

from pathlib import Path

from ettc_lmms.runs.formats import run_file, vote_file
from ettc_lmms.runs.formats.lines import fault, json_lines, text_lines
from ettc_lmms.runs.source import Hints, Source

_JSON_LINES = (run_file, vote_file)


def open_source(path: Path, hints: Hints) -> Source:
    """Tell a file's format from its first line."""
    start = next(filter(str.strip, text_lines(path, hints.encoding)), None)
    if start is None:
        raise fault(path, 1, "the file is empty")
    line, first = next(json_lines(path, hints.encoding))
    for reader in _JSON_LINES:
        if reader.recognises(path, first):
            found: Source = reader.source(path, hints)
            return found
    raise fault(path, line, "this is neither a run file nor a vote file")
