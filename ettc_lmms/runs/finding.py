"""From the paths that a user gives to the files that hold samples."""

from collections.abc import Iterable
from pathlib import Path

from ettc_lmms.errors import EttcError
from ettc_lmms.runs.formats.harness import LOG, RESULTS
from ettc_lmms.runs.writing import SUFFIX

_TABLES = tuple(f".{kind}{zipped}" for kind in ("jsonl", "csv", "tsv") for zipped in ("", ".gz"))


def find(paths: Iterable[Path]) -> list[Path]:
    """Return each file once. A sample log gives way to the run file beside it."""
    files: dict[Path, Path] = {}
    for path in paths:
        for file in map(_best_copy, _files(path)):
            files.setdefault(file.resolve(), file)
    if not files:
        raise EttcError("no run was given")
    return list(files.values())


def _files(path: Path) -> list[Path]:
    if path.is_dir():
        files = sorted(file for file in path.rglob("[!.]*") if file.is_file())
        found = list(filter(_of_harness, files)) or [f for f in files if f.name.endswith(_TABLES)]
    elif not path.exists():
        raise EttcError(f"{path} does not exist")
    elif not path.is_file():
        raise EttcError(f"{path} is not a regular file; samples are read more than once")
    elif path.name.endswith(RESULTS):
        stamp = path.name.removesuffix(RESULTS) + "_"
        beside = sorted(file for file in path.parent.iterdir() if file.name.startswith(stamp))
        found = list(filter(_of_harness, beside))
    else:
        found = [path]
    if not found:
        raise EttcError(
            f"no samples were found at {path}: an ETTC task keeps them when lmms-eval is given "
            "--output_path, and other tasks also need --log_samples"
        )
    return found


def _of_harness(file: Path) -> bool:
    return file.name.endswith(SUFFIX) or (LOG in file.name and file.suffix == ".jsonl")


def _best_copy(file: Path) -> Path:
    if file.suffix != ".jsonl" or LOG not in file.name:
        return file
    run_file = file.with_name(file.stem.replace(LOG, "_", 1) + SUFFIX)
    return run_file if run_file.is_file() else file
