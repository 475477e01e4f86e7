"""Which option a cell names: by its letter, its text, or its index from 0 or from 1."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from unicodedata import normalize

Options = tuple[str, ...]

_LETTER = re.compile(r"[(\[]?([A-Za-z])[)\].]?")
_NUMBER = re.compile(r"[-+]?\d*\.?\d+")
_WORDS = {
    "letter": "a letter",
    "text": "an option's text",
    "index0": "an index from 0",
    "index1": "an index from 1",
}


@dataclass(frozen=True)
class Notation:
    """One column's way of naming options. Where a cell alone is ambiguous, the others decide.

    Attributes:
        name: "gold" or "answer".
        given: The notation that the user stated, if any.
        column: Reads the whole column, as each cell's task, text and options.
    """

    name: str
    given: str | None
    column: Callable[[], Iterable[tuple[str, str, Options]]]

    def index(self, task: str, cell: str, options: Options) -> int | None:
        """Return the option's index, or None if the cell names none. Raise ValueError if unsure."""
        found = _meanings(cell, options)
        if self.given or not found:
            return found.get(self.given or "")
        agreed = len({options[index] for index in found.values()}) == 1
        if agreed and found.keys() & {"letter", "text"}:
            return next(iter(found.values()))
        fitting = [found[notation] for notation in found if notation in self._fitting[task]]
        if len({options[index] for index in fitting}) == 1:
            return fitting[0]
        could = " or ".join(f"{options[index]!r} (as {_WORDS[n]})" for n, index in found.items())
        raise ValueError(
            f"{self.name} {cell!r} could mean {could}, and the other rows do not settle it; "
            f"say how it is written, with --{self.name}-as {'|'.join(_WORDS)}"
        )

    @cached_property
    def _fitting(self) -> dict[str, set[str]]:
        """For each task, the notations that fit every cell that names an option at all."""
        fitting: dict[str, set[str]] = {}
        for task, cell, options in self.column():
            if found := _meanings(cell, options):
                fitting.setdefault(task, set(found)).intersection_update(found)
        return fitting


@lru_cache(maxsize=1 << 16)
def _meanings(cell: str, options: Options) -> dict[str, int]:
    cell = cell.strip()
    found = {}
    if letter := _LETTER.fullmatch(cell):
        found["letter"] = ord(letter[1].upper()) - ord("A")
    if cell in options:
        found["text"] = options.index(cell)
    elif len(alike := {option for option in options if _loose(option) == _loose(cell)}) == 1:
        found["text"] = options.index(alike.pop())
    if isinstance(number := _loose(cell), float) and number.is_integer():
        found |= {"index0": int(number), "index1": int(number) - 1}
    return {notation: index for notation, index in found.items() if 0 <= index < len(options)}


def _loose(text: str) -> str | float:
    """Ignore what a spreadsheet changes: `True` becomes `TRUE`, and `0.50` becomes `0.5`."""
    return (
        float(text)
        if _NUMBER.fullmatch(text)
        else " ".join(normalize("NFC", text).casefold().split())
    )
