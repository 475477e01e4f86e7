"""One reader a format.

A reader is a module with `recognises(path, first_line)` and `source(path, hints)`. To add one,
write such a module and list it in `_JSON_LINES`. What none recognises is a plain table.
"""

from functools import partial
from pathlib import Path

from ettc_lmms.runs.formats import (
    ettc_log,
    lm_eval_log,
    plain,
    run_file,
    sample_log,
    vlmevalkit,
    vote_file,
)
from ettc_lmms.runs.formats.lines import fault, json_lines, text_lines
from ettc_lmms.runs.formats.rows import csv_rows, json_keys, json_rows
from ettc_lmms.runs.source import Hints, Source

_JSON_LINES = (run_file, ettc_log, lm_eval_log, sample_log, vote_file)


def open_source(path: Path, hints: Hints) -> Source:
    """Tell a file's format from its first line."""
    if vlmevalkit.recognises(path, hints):
        return vlmevalkit.source(path, hints)
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet"):
        raise fault(path, 1, f"{path.suffix} files are not read; save the table as CSV")
    start = next(filter(str.strip, text_lines(path, hints.encoding)), None)
    if start is None:
        raise fault(path, 1, "the file is empty")
    if not start.lstrip().startswith("{") and not {".json", ".jsonl"} & {*path.suffixes}:
        return plain.source(path, hints, csv_rows)
    if start.lstrip().startswith("[") or start.strip() == "{":
        raise fault(path, 1, "this is one JSON document; JSON lines hold one whole object a line")
    _, first = next(json_lines(path, hints.encoding))
    for reader in _JSON_LINES:
        if reader.recognises(path, first):
            found: Source = reader.source(path, hints)
            return found
    return plain.source(path, hints, partial(json_rows, keys=json_keys(path, hints.encoding)))
