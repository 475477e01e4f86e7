"""The ways in which a reply can name each of a question's options."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from string import ascii_uppercase

from ettc_lmms.errors import EttcError
from ettc_lmms.extraction.words import spell

_LONE_LETTER = re.compile(r"(?:(?:option|choice) )?\(?([A-Za-z]) ?\)?")
_FEW_WORDS = re.compile(r"(?:(?:\(?[A-Za-z]+\)?|[,&]) ){1,7}")
_LETTER = re.compile(r"(?<![^ ])\(?([A-Z]|(?<=\()[a-z]|[a-z]$)\)?(?![^ ])")
_QUANTITY = re.compile(
    r"(?:(?:[A-Za-z] =|about|around|approximately) )?"
    r"((?:[-\d./√π]+ )*[\d.π]+)((?: (?:[a-z]{2,}|[%/gmsLNJVW\u4e00-\u9fff]|\^ [23]))*)"
)


@dataclass(frozen=True)
class Options:
    """A question's options, prepared once for all its replies.

    Attributes:
        count: How many there are.
        names: Each spelling that names one option, with that option's index; longest first.
        letters: The option that each letter stands for.
        labels: The letters that are an option's own label, not a marker.
        twins: The index of each option that repeats an earlier one, and of that one.
        units: The unit after each number that also names its option alone.
        verbatim: Words and numbers whose exact form tells two options apart: `Co`, `CO`, `3.20`.
        lettered: Whether the prompt showed markers.
    """

    count: int
    names: tuple[tuple[str, int], ...]
    letters: dict[str, int]
    labels: frozenset[str]
    twins: tuple[tuple[int, int], ...]
    units: dict[str, str]
    verbatim: frozenset[str]
    lettered: bool


def clashes(options: Sequence[str]) -> bool:
    """Tell whether an option's text could be taken for one of the markers A, B, C...

    It could if an option is just a marker's letter (`A`, `(b)`, `Option B`), or if several options
    are short labels and one holds a marker's letter (`Point C`, `A and B`). `Both A and B` after
    two ordinary options is no clash: it needs the markers.

    Raises:
        EttcError: If `options` is not a list of 1 to 26 options.
    """
    return _clash([_name(text) for text in texts_of(options)])


def texts_of(options: Sequence[str]) -> tuple[str, ...]:
    """Check a caller's options and return them as text."""
    if isinstance(options, str | bytes | dict | set) or not hasattr(options, "__len__"):
        raise EttcError(f"options must be a list of texts, not {type(options).__name__}")
    if not 0 < len(options) <= len(ascii_uppercase):
        raise EttcError(f"a question needs 1 to 26 options, not {len(options)}")
    return tuple(map(str, options))


@lru_cache(maxsize=1 << 13)
def prepare(texts: tuple[str, ...], lettered: bool) -> Options:
    """Work out what names each option, under a prompt with or without markers."""
    names, verbatim = _distinct_names(texts)
    full = {name: names.index(name) for name in names if name and not _LONE_LETTER.fullmatch(name)}
    known = _unique((form, full[name]) for name in full for form in _short_forms(name)) | full
    letters, labels = _letters(names, lettered)
    return Options(
        count=len(texts),
        names=tuple((f" {name} ", known[name]) for name in sorted(known, key=len, reverse=True)),
        letters=letters,
        labels=frozenset(labels),
        twins=tuple((i, full[name]) for i, name in enumerate(names) if full.get(name, i) != i),
        units={m[1]: m[2].strip() for name in names if (m := _QUANTITY.fullmatch(name)) and m[2]},
        verbatim=verbatim,
        lettered=lettered,
    )


def _distinct_names(texts: tuple[str, ...]) -> tuple[list[str], frozenset[str]]:
    """Spell the options so that different texts never share a name; failing that, give none."""
    texts = tuple(text.strip() for text in texts)
    names = [_name(text) for text in texts]
    if len(set(names)) == len(set(texts)):
        return names, frozenset()
    alike = (text for text, name in zip(texts, names, strict=True) if names.count(name) > 1)
    verbatim = frozenset(re.findall(r"\b[A-Za-z]{2,}|[\d.][\d.,]*\d", " ".join(alike)))
    names = [_name(text, verbatim) for text in texts]
    owned = _unique((name, texts.index(text)) for name, text in zip(names, texts, strict=True))
    return [name if name in owned else "" for name in names], verbatim


def _name(text: str, verbatim: frozenset[str] = frozenset()) -> str:
    return spell(text, verbatim).strip(" \n").rstrip(" .")


def _short_forms(name: str) -> Iterator[str]:
    """Yield the other ways to write an option: no article, no unit, a plural, a decimal..."""
    first, _, rest = name.partition(" ")
    if first in ("a", "an", "the") and len(rest) > 1 and rest[:2].isalpha():
        yield rest
    if first in ("yes", "no", "neither", "both") and rest[:1] in (",", ";"):
        yield first
    if rest.isupper() and len(rest) == 1:
        yield name.lower()
    if name[-4:].isalpha() and len(name) > 3:
        yield name[:-1] if name.endswith("s") else name + "s"
    if quantity := _QUANTITY.fullmatch(name):
        yield quantity[1]
        if ratio := re.fullmatch(r"(\d{1,6}) / ([1-9]\d{0,5})", quantity[1]):
            yield f"{int(ratio[1]) / int(ratio[2]):.15g}"


def _unique(pairs: Iterable[tuple[str, int]]) -> dict[str, int]:
    """Keep the keys that belong to one option only."""
    owners = defaultdict(set)
    for key, index in pairs:
        owners[key].add(index)
    return {key: min(indices) for key, indices in owners.items() if len(indices) == 1}


def _labels(name: str) -> list[str]:
    """Return the letters in an option that is a short label, such as `Point C` or `A and B`."""
    if lone := _LONE_LETTER.fullmatch(name):
        return [lone[1]]
    return _LETTER.findall(name) if _FEW_WORDS.fullmatch(name + " ") else []


def _clash(names: list[str]) -> bool:
    markers = set(ascii_uppercase[: len(names)])
    ordinary: set[str] = set()
    labelled = []
    for marker, name in zip(ascii_uppercase, names, strict=False):
        letters = {letter.upper() for letter in _labels(name)}
        if not letters:
            ordinary.add(marker)
        elif letters <= markers and _LONE_LETTER.fullmatch(name):
            return True
        elif len(letters) == 1 or not letters <= ordinary:
            labelled.append(letters)
    return len(labelled) > 1 and any(letters & markers for letters in labelled)


def _letters(names: list[str], lettered: bool) -> tuple[dict[str, int], dict[str, int]]:
    """Return the option for every letter, and for those that are an option's own label."""
    markers = dict(zip(ascii_uppercase, range(len(names)), strict=False))
    lone = {m[1]: names.index(name) for name in names if (m := _LONE_LETTER.fullmatch(name))}
    if lettered or not _clash(names):
        labels = {letter: index for letter, index in lone.items() if letter not in markers}
        return _either_case(lone) | _either_case(markers) | labels, labels
    held = _unique((own[0], names.index(name)) for name in names if len(own := _labels(name)) == 1)
    return _either_case(held | lone), lone


def _either_case(letters: dict[str, int]) -> dict[str, int]:
    return {letter.swapcase(): index for letter, index in letters.items()} | letters
