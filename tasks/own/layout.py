"""Which of a table's columns hold what: as the user named them, or else by their usual names."""

import re
from collections.abc import Mapping, Sequence
from itertools import count, takewhile
from unicodedata import normalize

from ettc_lmms.runs.formats import columns

from .description import suggestion

Layout = Mapping[str, tuple[str, ...]]
"""Headings, by what their columns hold."""

_USUAL = {
    "id": ("id", "question_id", "qid", "pid", "index"),
    "question": ("question",),
    "answer": ("answer", "gold", "gold_answer", "correct_answer", "target"),
    "options": ("options", "choices"),
    "image": ("image", "images", "image_path"),
    "hint": ("hint",),
    "categories": ("category", "l2_category", "split"),
}
_NEEDED = {
    "question": "",
    "answer": "",
    "options": ", or write 'options: []' there if every question is open",
}


def role(named: Layout, heading: str) -> str | None:
    """Return what a column holds, in the terms of `columns.role`."""
    for key, usual in _USUAL.items():
        if _plain(heading) in map(_plain, named.get(key, usual)):
            return key if key in ("id", "question", "answer") else f"optional {key}"
    return None


def locate(named: Layout, headings: Sequence[str]) -> Layout:
    """Return every role's columns, or raise ValueError if one is missing or in doubt."""
    has = f"The columns are: {', '.join(headings)[:300]}"
    layout = {}
    for key in _USUAL:
        if key in named:
            layout[key] = tuple(_find(key, name, headings, has) for name in named[key])
        else:
            layout[key] = _usual(key, headings)
            if key in _NEEDED and not layout[key]:
                remedy = f"name it under 'columns:' in the task's file{_NEEDED[key]}"
                raise ValueError(f"no column is known to hold the {key}; {remedy}. {has}")
        for name in layout[key]:
            if headings.count(name) > 1:
                raise ValueError(f"two columns are called {name!r}; rename one")
    return layout


def _find(key: str, name: str, headings: Sequence[str], has: str) -> str:
    alike = [heading for heading in headings if _plain(heading) == _plain(name)]
    if name in headings:
        return name
    if len(set(alike)) == 1:
        return alike[0]
    advice = " Write several as a list: [A, B]." if "," in name else suggestion(name, headings)
    raise ValueError(f"there is no column {name!r} for the {key}.{advice} {has}")


def _usual(key: str, headings: Sequence[str]) -> tuple[str, ...]:
    if key == "options" and len(run := _one_an_option(headings)) > 1:
        return run
    found = tuple(each for name in _USUAL[key] for each in headings if _plain(each) == name)
    if key == "image" and not found:
        return tuple(each for each in headings if re.fullmatch(r"image_?\d+", _plain(each)))
    if key in ("id", "image"):
        return found[:1]
    if key != "categories" and len(set(found)) > 1:
        raise ValueError(f"is the {key} in {found[0]!r} or {found[1]!r}? Name it under 'columns:'")
    return found


def _one_an_option(headings: Sequence[str]) -> tuple[str, ...]:
    """Return the columns that run on from A, or from option 0 or 1."""
    roles = {columns.role(heading): heading for heading in reversed(headings)}
    names = (f"option {number:02}" for number in count(0 if "option 00" in roles else 1))
    return tuple(roles[name] for name in takewhile(roles.__contains__, names))


def _plain(heading: str) -> str:
    """Ignore case, spaces and punctuation, unless that is all there is, as in '#'."""
    heading = normalize("NFKC", heading).casefold().strip()
    return re.sub(r"[\W_]+", "_", heading).strip("_") or heading
