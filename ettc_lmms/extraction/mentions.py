"""Replace each place where a reply names an option by one private-use character.

The character tells which option it is and how it was named, so that the rules need know nothing
about the options: ` the answer is (B) 15 . ` becomes ` the answer is <MARKER 1> <NUMBER 1> . `.
"""

import re

from ettc_lmms.extraction.options import Options
from ettc_lmms.extraction.words import spell

_TEXT, _NUMBER, _MARKER, _LETTER = 0xE000, 0xE020, 0xE040, 0xE060
NOWHERE = 26
"""The index of a letter that stands for no option."""

# Character ranges, for use inside [...].
TEXT = "\ue000-\ue01f"  # an option's words
NUMBER = "\ue020-\ue03f"  # an option's value
MARKER = "\ue040-\ue05f"  # `(B)`, `option B`, or `B.` opening a line
LETTER = "\ue060-\ue07f"  # a bare `B`, which may as well be a point or a variable
ANY = "\ue000-\ue07f"

_OPERATORS = frozenset("+-×/÷^√π")
_UNITS = frozenset({"mm", "cm", "dm", "m", "km", "mg", "g", "kg", "ml", "million", "billion"})
# Options that are also everyday words or signs count only where they stand alone.
_EVERYDAY = re.compile(r" (?:no|yes|none|all|both|neither|not|is|the|answer|correct|\W) ")
_OPENERS = frozenset({"", "\n", ":", "is", "be", "boxed", "(", ")", ",", ".", "-", "so", "是"})
_CLOSERS = frozenset({"", "\n", ".", ",", "!", ";", ")", "-", "—", "(", "because", "or", "/"})

_LETTERS = re.compile(
    r"""[ ](?:
        (?:(?:option|choice|letter|选[ ]项)[ ](?:letter[ ])?)?
            (?:\((?P<a>[A-Za-z])\)|[(\[][ ](?P<b>[A-Z])[ ][)\]])
      | (?:option|choice|letter|选[ ]项)[ ](?:letter[ ])?(?P<c>[A-Z]|[b-h]|a(?![ ][a-z]))
      | (?<=\n[ ])(?P<d>[A-Za-z])(?:[ ]\)|(?=[ ][.:]))
      | (?P<bare>[A-Z]|[a-z](?=[ ](?:[\n.,)]|$)))(?![ ][-+×/^=][ ][\dA-Za-z][ ])
    )(?=[ ])""",
    re.VERBOSE,
)


def mark(reply: str, options: Options) -> str:
    """Spell `reply`, from the start of a line, and replace every mention of an option."""
    text = " \n" + spell(reply, options.cased)
    for name, index in options.names:
        if name in text:
            text = _mark_name(text, name, index, options)

    def letter(match: re.Match[str]) -> str:
        kind = _LETTER if match.lastgroup == "bare" else _MARKER
        return " " + chr(kind + options.letters.get(match[match.lastindex or 0], NOWHERE))

    return _LETTERS.sub(letter, text)


def index_of(mention: str) -> int:
    """Return the index of the option that a mention's character stands for."""
    return ord(mention) % 32


def _mark_name(text: str, name: str, index: int, options: Options) -> str:
    value = name.strip()
    numeric = value[0].isdecimal() or value[0] in _OPERATORS or value[-1].isdecimal()
    everyday = _EVERYDAY.fullmatch(name)
    pieces, done = [], 0
    start = text.find(name)
    while start >= 0:
        end = start + len(name)
        before = text[text.rfind(" ", 0, start) + 1 : start]
        after = text[end : text.find(" ", end)]
        if everyday:
            named = (before in _OPENERS or len(before.strip("()")) == 1) and after in _CLOSERS
        elif numeric:
            other_unit = after in _UNITS and options.units.get(value, after) != after
            named = not (before in _OPERATORS or after in _OPERATORS or other_unit)
        else:
            named = True
        if named:
            pieces += text[done : start + 1], chr((_NUMBER if numeric else _TEXT) + index)
            done = end - 1
        start = text.find(name, end - 1)
    return "".join(pieces) + text[done:]
