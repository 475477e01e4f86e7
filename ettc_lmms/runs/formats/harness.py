"""What lmms-eval's file names, and the results file beside a sample log, say of a run."""

import json
from pathlib import Path
from typing import Any

from ettc_lmms.runs.formats.lines import fault

LOG = "_samples_"
RESULTS = "_results.json"


def task_of(log: Path) -> str:
    """Return the task in a sample log's name, or "" if the log was renamed."""
    return log.name.partition(LOG)[2].removesuffix(".gz").removesuffix(".jsonl")


def beside(log: Path, *keys: str) -> Any:
    """Return an entry of the results file with the log's stamp, or None where there is none."""
    path = log.with_name(log.name.partition(LOG)[0] + RESULTS)
    try:
        found = json.loads(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValueError as error:
        cause = f"not valid JSON ({getattr(error, 'msg', error)}); move it away to read the log"
        raise fault(path, getattr(error, "lineno", 1), cause) from None
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    return found
