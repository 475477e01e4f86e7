"""The columns of a plain table of samples, and what its options cells hold."""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from functools import lru_cache
from string import ascii_uppercase

from ettc_lmms.runs.formats.notation import Options

_NAMES = {
    "id": ("id", "question_id", "qid"),
    "question": ("question",),
    "member": ("member", "model"),
    "response": ("response", "responses"),
    "answer": ("answer", "answers", "vote"),
    "gold": ("gold", "gold_answer", "target"),
    "options": ("options", "choices"),
    "n_options": ("n_options",),
    "task": ("task", "benchmark"),
    "sample": ("sample",),
    "prompt": ("prompt",),
    "category": ("category",),
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names}
_OPTION = re.compile(r"(?:(?:option|choice)_?)?([a-z])|(?:option|choice)_?(\d\d?)")
_COUNTS = {"": 0} | {f"{count}{end}": count for count in range(2, 27) for end in ("", ".0")}
_NEEDED = {
    ("question", "id"): "'question' or 'id'",
    ("member",): "'member'",
    ("response", "answer"): "'response' or 'answer'",
    ("options", "n_options", "option 00", "option 01"): "'options' (or one each: A, B, ...)",
    ("gold",): "'gold' (the right answer)",
}


def role(heading: str) -> str | None:
    """Return what a column holds, or None if it is not ours. Options sort in their order."""
    name = re.sub(r"[\W_]+", "_", heading.lower()).strip("_")
    if name not in _ROLES and (option := _OPTION.fullmatch(name)):
        return f"option {int(option[2]) if option[2] else ord(option[1]) - ord('a'):02}"
    return _ROLES.get(name)


def locate(headings: Sequence[str]) -> dict[str, int]:
    """Return each role's column, or raise ValueError if one is missing or doubled."""
    found: dict[str, int] = {}
    for column, heading in enumerate(headings):
        if (name := role(heading)) and found.setdefault(name, column) != column:
            twin = headings[found[name]]
            raise ValueError(f"the columns {twin!r} and {heading!r} mean the same; rename one")
    for roles, wanted in _NEEDED.items():
        if not found.keys() & roles:
            raise ValueError(f"there is no column {wanted}, only {', '.join(headings)[:200]!r}")
    # Options are the columns that run on from the first: a column "n" beside A to D is none.
    numbers = {int(name[-2:]) for name in found if name.startswith("option ")}
    gap = next(number for number in range(1, 101) if number not in numbers)
    return {n: column for n, column in found.items() if not f"option {gap:02}" < n < "options"}


@lru_cache(maxsize=1 << 14)
def listed(cell: str) -> Options:
    """Read a JSON or Python list. An empty cell is an open question's."""
    try:
        items = json.loads(cell or "[]", parse_float=str, parse_constant=str)
        if isinstance(items, list):
            items = ["" if item is None else item for item in items]
    except (ValueError, RecursionError):
        try:
            with warnings.catch_warnings(action="ignore"):  # of escapes such as '\pi'
                items = ast.literal_eval(cell)
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            items = None
    if not isinstance(items, list | tuple):
        raise ValueError(f'options must be a list such as ["12", "15"], not {cell[:60]!r}')
    return unpadded(list(map(str, items)))


def question_id(cell: str) -> str:
    """Undo what pandas does to whole numbers, and refuse what a spreadsheet does to long ones."""
    if re.fullmatch(r"\d(\.\d+)?E\+\d+", cell):
        raise ValueError(f"the id {cell} was rounded by a spreadsheet; format its column as text")
    return cell.removesuffix(".0") if cell.removesuffix(".0").isdecimal() else cell


def lettered(cell: str) -> Options:
    """Read a number of options, which are then known by their letters alone."""
    if cell not in _COUNTS:
        raise ValueError(f"n_options must be 2 to 26, or empty for an open question, not {cell!r}")
    return tuple(ascii_uppercase[: _COUNTS[cell]])


def unpadded(cells: Sequence[str]) -> Options:
    """Drop the empty cells after the last option."""
    options = [cell.strip() for cell in cells]
    while options and not options[-1]:
        options.pop()
    if "" in options:
        raise ValueError(f"option {options.index('') + 1} is empty, but a later one is not")
    if len(options) == 1 or len(options) > len(ascii_uppercase):
        raise ValueError(f"a question needs 2 to 26 options, not {len(options)}: {options[:3]}")
    return tuple(options)
