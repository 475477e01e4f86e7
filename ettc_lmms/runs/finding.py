"""From the paths that a user gives to the files that hold samples."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ettc_lmms.errors import EttcError
from ettc_lmms.runs.formats.harness import LOG, RESULTS
from ettc_lmms.runs.formats.vlmevalkit import headings_of
from ettc_lmms.runs.source import Hints
from ettc_lmms.runs.writing import SUFFIX

_TABLES = tuple(f".{kind}{zipped}" for kind in ("jsonl", "csv", "tsv") for zipped in ("", ".gz"))


def find(paths: Iterable[Path], hints: Hints) -> list[Path]:
    """Return each file once. A sample log gives way to the run file beside it."""
    files: dict[Path, Path] = {}
    for path in paths:
        for file in map(_best_copy, _files(path, hints)):
            files.setdefault(file.resolve(), file)
    if not files:
        raise EttcError("no run was given")
    return list(files.values())


def _files(path: Path, hints: Hints) -> list[Path]:
    if path.is_dir():
        files = sorted(f for f in path.rglob("*") if f.is_file() and _shown(f.relative_to(path)))
        found = list(filter(_of_harness, files)) or _tables(files, hints)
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


def _shown(relative: Path) -> bool:
    """Hidden files and folders, and a spreadsheet's lock files, hold no samples of their own."""
    return not any(part.startswith((".", "~$")) for part in relative.parts)


def _tables(files: Sequence[Path], hints: Hints) -> list[Path]:
    """Return plain tables and VLMEvalKit's predictions, without what its judges make of those.

    A judge's file has a longer name, and either no predictions or the same columns and more.
    """
    headings = {file: headings_of(file, hints) for file in files}
    predictions = {file: names for file, names in headings.items() if names}

    def judged(file: Path) -> bool:
        return any(
            file.name.startswith(f"{other.stem}_") and (not headings[file] or headings[file] > own)
            for other, own in predictions.items()
        )

    tables = (f for f in files if f in predictions or f.name.lower().endswith(_TABLES))
    return [file for file in tables if not judged(file)]


def _of_harness(file: Path) -> bool:
    return file.name.endswith(SUFFIX) or (LOG in file.name and file.suffix == ".jsonl")


def _best_copy(file: Path) -> Path:
    if file.suffix != ".jsonl" or LOG not in file.name:
        return file
    run_file = file.with_name(file.stem.replace(LOG, "_", 1) + SUFFIX)
    return run_file if run_file.is_file() else file
