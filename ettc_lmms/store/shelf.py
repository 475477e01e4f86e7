"""A shelf: the folder of one member's samples under one set of settings and one seed."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ettc_lmms.sampling.jobs import Sample
from ettc_lmms.store import files

SAMPLES = ".samples.jsonl"
RETIRED = ".retired.jsonl"


@dataclass(frozen=True)
class Retirement:
    """An order that some prompts' samples in some files are not to be used again."""

    folder: Path
    files: list[str]
    prompts: list[str]

    def carry_out(self) -> None:
        """Record the order. The samples stay on disk until the shelf is pruned."""
        with closing(files.Appender(self.folder, RETIRED, {})) as file:
            file.append({"files": self.files, "prompts": self.prompts})


class Shelf:
    """Reads every writer's samples, and adds to a file of its own.

    Attributes:
        applied: The settings that the back end could really apply, as last noted.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.applied: Mapping[str, Any] | None = None
        self._seen: list[str] = []
        self._own: files.Appender | None = None

    def records(self) -> Iterator[dict[str, Any]]:
        """Yield the records of the samples in use, oldest file first."""
        retired: defaultdict[str, set[str]] = defaultdict(set)
        for path in self.folder.glob(f"*{RETIRED}"):
            for order in files.read(path):
                for name in order.get("files", ()):
                    retired[name].update(order["prompts"])
        for path in sorted(self.folder.glob(f"*{SAMPLES}")):
            self._seen.append(path.name)
            for record in files.read(path):
                self.applied = record.get("applied", self.applied)
                if "prompt" in record and record["prompt"] not in retired[path.name]:
                    yield record

    def load(self, prompts: Collection[str]) -> dict[str, dict[int, Sample]]:
        """Return these prompts' samples by number. If two jobs drew one, the older file's wins."""
        found: dict[str, dict[int, Sample]] = {prompt: {} for prompt in prompts}
        for record in self.records():
            if record["prompt"] in found:
                sample = Sample(record["text"], record["tokens"], record["cut_off"])
                found[record["prompt"]].setdefault(record["number"], sample)
        with suppress(OSError):  # the time of last use, for pruning; the store may be read-only
            (self.folder / "used").touch()
        return found

    def open(self, header: Mapping[str, Any]) -> None:
        """Start this process's file."""
        self._own = files.Appender(self.folder, SAMPLES, header)
        self._seen.append(self._own.path.name)

    def add(self, prompt: str, number: int, sample: Sample) -> None:
        """Save a sample."""
        self._append({"prompt": prompt, "number": number, **sample._asdict()})

    def note_applied(self, settings: Mapping[str, Any]) -> None:
        """Save the settings that really apply, which a run that draws nothing could not learn."""
        if settings != self.applied:
            self.applied = settings
            self._append({"applied": dict(settings)})

    def close(self) -> None:
        """Finish this process's file."""
        if self._own:
            own, self._own = self._own, None
            own.close()

    def retirement(self, prompts: Collection[str]) -> Retirement:
        """Return the order to retire these prompts in the files that this process has used."""
        return Retirement(self.folder, list(self._seen), list(prompts))

    def _append(self, record: Mapping[str, Any]) -> None:
        assert self._own, "the shelf is not open"
        self._own.append(record)
