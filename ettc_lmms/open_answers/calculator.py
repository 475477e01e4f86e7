"""Formulas are evaluated in a process of their own, which a time limit can end from any thread."""

import json
import os
import subprocess
import sys
import threading
from functools import cache, lru_cache
from pathlib import Path

from ettc_lmms.errors import EttcError

_LOCK = threading.Lock()


@lru_cache(maxsize=1 << 16)
def calculate(formula: str) -> tuple[str, str] | None:
    """Return a LaTeX formula's variables and value, or None if it has none or takes too long."""
    with _LOCK:
        worker = _worker(os.getpid())
        assert worker.stdin and worker.stdout
        print(formula, file=worker.stdin, flush=True)
        if not (line := worker.stdout.readline()):
            worker.communicate()
            _worker.cache_clear()
            return None
    found = json.loads(line)
    return (found[0], found[1]) if found else None


@cache
def _worker(owner: int) -> "subprocess.Popen[str]":
    """Start the worker of the process `owner`: a forked child must not share its parent's.

    It ends by itself when its input closes.
    """
    script = Path(__file__).with_name("worker.py")
    worker = subprocess.Popen(
        [sys.executable, "-P", script],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    if not (worker.stdout and worker.stdout.readline()):
        raise EttcError("the process that compares formulas did not start: see its error above")
    return worker
