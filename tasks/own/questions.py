"""A user's benchmark in the shape of the built-in ones."""

import re
from pathlib import Path
from typing import Any

from ettc_lmms.errors import EttcError
from ettc_lmms.questions.question import Question

from ..benchmarks import Benchmark, Questions
from ..benchmarks.benchmark import Parsed
from .description import take
from .loading import Loader
from .pictures import Pictures

_FLAG = re.compile(r"--(gold-as|encoding) (?=letter\||cp1252)")
"""Where a shared reader's message names a flag of `ettc score`, which here is a key."""


class OwnQuestions(Questions):
    """The rows that a task's config describes. Those keys are taken out of the config.

    Attributes:
        name: What the task and its `_direct` twin have in common. No built-in benchmark has it.
    """

    def __init__(self, config: dict[str, Any]) -> None:
        description = take(config)
        self._pictures = Pictures()
        try:
            self._entries = Loader(description, self._pictures).entries()
        except OSError as error:
            raise EttcError(f"cannot read the rows of {description.task}: {error}") from error
        except EttcError as error:
            raise EttcError(_FLAG.sub(_as_key, str(error))) from error
        self._places = {entry.question.id: entry.where for entry in self._entries}
        title = description.task.removesuffix("_direct")
        self.name = f"own:{title}"
        self.source = description.hub or Path(description.data).name
        self.benchmark = Benchmark(
            title=title,
            hub=self.source,
            split=description.split,
            folder="",
            count=None,
            subset="",
            columns=(),
            images=("image",) if any(entry.images for entry in self._entries) else (),
            parse=lambda row: Parsed(**row),
        )

    def __len__(self) -> int:
        return len(self._entries)

    def without_images(self, index: int) -> Question:
        """Return a question's text alone, reading nothing from disk."""
        return self._entries[index].question

    def _files(self, index: int) -> tuple[bytes, ...]:
        question, _, images = self._entries[index]
        try:
            return tuple(map(self._pictures.read, images))
        except OSError as error:
            raise self._error(question.id, f"cannot read its image: {error}") from error

    def _error(self, row: str, cause: object) -> EttcError:
        return EttcError(f"{self._places[row]}: {cause}")


def _as_key(flag: re.Match[str]) -> str:
    return f"the task file's key {flag[1].replace('-', '_')}: "
