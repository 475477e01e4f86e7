"""The real `lmms-eval` command line, run in this process, and what it leaves behind."""

import gzip
import json
import os
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from itertools import count
from pathlib import Path
from unittest.mock import patch

import pytest
import yaml
from lmms_eval import __main__ as command_line
from lmms_eval.tasks import TaskManager

from support.data import write_tqa

TESTS = Path(__file__).resolve().parents[1]
STOCK_TASKS = str(Path(command_line.__file__).parent / "tasks") + "/"
_index = TaskManager._get_task_and_group


@cache
def stock_index():
    """Reading the harness's 1,900 task files takes seconds, so it is done once."""
    return _index(TaskManager(include_defaults=False), STOCK_TASKS)


def lmms_eval(*argv):
    """Run the command, and then what it left to be done at exit."""
    at_exit = []

    def index(manager, folder):
        return stock_index() if folder == STOCK_TASKS else _index(manager, folder)

    with (
        patch.object(sys, "argv", ["lmms-eval", *map(str, argv)]),
        patch.object(TaskManager, "_get_task_and_group", index),
        patch("ettc_lmms.tasks.run.atexit") as atexit,
    ):
        atexit.register = at_exit.append
        command_line.cli_evaluate()
    for function in at_exit:
        function()


def spawn(*argv, launcher=(), **options):
    """Run the command in a new process, as a user does."""
    program = (
        [*launcher, "-m", "lmms_eval"] if launcher else [Path(sys.executable).parent / "lmms-eval"]
    )
    env = {**os.environ, "PYTHONPATH": str(TESTS), "OMP_NUM_THREADS": "1"}
    command = list(map(str, [*program, *argv]))
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=600, **options)


class Output:
    """A run's --output_path."""

    def __init__(self, folder):
        self.folder = folder
        (path,) = folder.rglob("*_results.json")
        self.results = json.loads(path.read_text())

    def scores(self, task="ettc_tqa"):
        row = self.results["results"][task]
        return {key.removesuffix(",none"): value for key, value in row.items() if "," in key}

    def members(self, task="ettc_tqa"):
        return self.results["ettc"][task]["members"]

    def total(self, key):
        headers = self.results["ettc"].values()
        return sum(member[key] for header in headers for member in header["members"].values())

    def records(self, task="ettc_tqa"):
        (path,) = self.folder.rglob(f"*_{task}.ettc.jsonl.gz")
        return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()[1:]]

    def texts(self, task="ettc_tqa"):
        return {
            (record["id"], member): replies["texts"]
            for record in self.records(task)
            for member, replies in record["replies"].items()
        }

    def logged(self, task="ettc_tqa"):
        (path,) = self.folder.rglob(f"*_samples_{task}.jsonl")
        return [json.loads(line) for line in path.read_text().splitlines()]


class Lab:
    """A researcher's folder: local benchmark rows, member configs and runs."""

    def __init__(self, folder):
        self.folder = folder
        self._runs = count()

    def rows(self, rows):
        """Take a number of questions, or their fields."""
        write_tqa(self.folder / "data", [{}] * rows if isinstance(rows, int) else rows)

    def member(self, name, model_args="", **entry):
        path = self.folder / f"{name}.yaml"
        entry = {
            "model": "scripted",
            "model_args": f"model={name},revision=1,{model_args}",
            **entry,
        }
        path.write_text(yaml.safe_dump(entry | {"model_args": entry["model_args"].rstrip(",")}))
        return path

    def ensemble(self, *members):
        return "--model", "ettc", "--model_args", "members=" + "+".join(map(str, members))

    def argv(self, *argv):
        """Return the whole command, on ettc_tqa unless it says otherwise, and its output folder."""
        folder = self.folder / f"run{next(self._runs)}"
        return ["--tasks", "ettc_tqa", "--log_samples", "--output_path", folder, *argv], folder

    def run(self, *argv):
        argv, folder = self.argv(*argv)
        lmms_eval(*argv)
        return Output(folder)

    def refusal(self, *argv):
        """Return the message of a run that must end with a non-zero exit."""
        with pytest.raises(SystemExit) as stop:
            self.run(*argv)
        assert isinstance(stop.value.code, str)  # which Python prints, and exits with 1
        return stop.value.code

    def calls(self):
        """Return what the scripted models did since this was last asked."""
        path = self.folder / "calls"
        lines = path.read_text().splitlines() if path.exists() else []
        path.unlink(missing_ok=True)
        return lines


@contextmanager
def lab_in(folder):
    with patch.dict(os.environ, ETTC_DATA_DIR=str(folder / "data"), CALLS=str(folder / "calls")):
        lab = Lab(folder)
        lab.rows(3)
        yield lab
