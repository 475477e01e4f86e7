"""The one shape in which every format's reader presents a file."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ettc_lmms.errors import EttcError
from ettc_lmms.runs.record import Record


class Lacking(EttcError):
    """A sound file that does not hold what scoring needs. In a folder it is passed over."""


class Hints(NamedTuple):
    """What a file cannot always say of itself.

    Attributes:
        gold_as: How gold answers are written: "letter", "text", "index0" or "index1".
        answer_as: The same for the members' answers.
        encoding: The text encoding, if it is not Unicode.
    """

    gold_as: str | None = None
    answer_as: str | None = None
    encoding: str | None = None


class Part(NamedTuple):
    """Some samples of one question. Responses that await extraction have no votes.

    Attributes:
        task: The task's name, or "" where the file gives none.
    """

    line: int
    task: str
    record: Record


@dataclass(frozen=True)
class Source:
    """A file of samples.

    Attributes:
        parts: Reads the file from its start, each time that it is called.
        header: What is known of the run, under the keys of a run file's header.
        notes: What the user must be told of this file.
        responses: Whether its texts are whole responses, not just answers.
        scattered: Whether a question may come in several parts.
    """

    path: Path
    parts: Callable[[], Iterator[Part]]
    header: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()
    responses: bool = True
    scattered: bool = False
