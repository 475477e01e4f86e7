"""A child process that takes its whole family with it, however the parent ends."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any

import psutil

from ettc_lmms.errors import EttcError

GRACE_S = 20.0
LINGER_S = 2.0
"""How long the engine may take to shut down, and its helpers after it."""

_GUARD = "trap '' HUP INT TERM; read _; kill -TERM 0; sleep 3; kill -KILL 0"
"""Leads the engine's process group. Its input ends when the parent does, even by SIGKILL."""


class EngineProcess:
    """Runs one of `worker`'s functions in a fresh interpreter, and exchanges objects with it."""

    def __init__(self, function: str, env: Mapping[str, str]) -> None:
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        inbox, self._outgoing = Pipe(duplex=False)
        self._incoming, outbox = Pipe(duplex=False)
        ends = inbox.fileno(), outbox.fileno()
        with inbox, outbox:
            self._worker = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.worker", function, *map(str, ends)],
                stdin=subprocess.DEVNULL,
                env=env,
                pass_fds=ends,
                process_group=self._guard.pid,
            )

    def send(self, message: object) -> None:
        """Send a message. If the worker is gone, `receive` says so after its last messages."""
        with suppress(BrokenPipeError):
            self._outgoing.send(message)

    def receive(self) -> Any:
        """Return the next message, or raise the worker's error."""
        try:
            message = self._incoming.recv()
        except (EOFError, OSError):
            with suppress(subprocess.TimeoutExpired):
                self._worker.wait(GRACE_S)
            code = self._worker.returncode
            cause = "was killed (out of memory?)" if code == -signal.SIGKILL else f"ended ({code})"
            message = EttcError(f"vLLM's process {cause}; its log is above")
        if isinstance(message, EttcError):
            raise message
        return message

    def close(self) -> None:
        """Ask the engine to shut down, kill what remains, and return once its memory is free."""
        family = self._family()
        try:
            self._incoming.close()
            self._outgoing.close()
            self._worker.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._worker.wait(GRACE_S)
            _wait_until_gone(family, LINGER_S)
        finally:
            family |= self._family()
            os.killpg(self._guard.pid, signal.SIGKILL)
            for process in family:
                with suppress(psutil.Error):
                    process.kill()
        self._worker.wait()
        self._guard.communicate()
        _wait_until_gone(family, GRACE_S)

    def _family(self) -> set[psutil.Process]:
        """Return the group's members, orphans too, and descendants that have left the group."""
        family = set()
        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):
                if pid != self._guard.pid and os.getpgid(pid) == self._guard.pid:
                    member = psutil.Process(pid)
                    family |= {member, *member.children(recursive=True)}
        return family


def _wait_until_gone(family: set[psutil.Process], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for process in family:
        # An orphan stays a zombie where nothing reaps it, as in many containers.
        with suppress(psutil.Error):
            while time.monotonic() < deadline and (
                process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
            ):
                time.sleep(0.02)
