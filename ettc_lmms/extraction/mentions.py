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
_EVERYDAY = re.compile(r" (?:no|yes|none|all|both|neither|not|is|the|answer(?: :)?|correct|\W) ")
_OPENERS = frozenset(
    {"", "\n", ":", "is", "be", "boxed", "(", ")", ",", ".", "-", "so", "or", "是"}
)
_CLOSERS = frozenset({"", *"\n.,!;()-—/", "because", "or", "it", "there", "the"})
_ORDINALS = ("first", "second", "third", "fourth", "fifth")

_LETTERS = re.compile(
    rf"""[ ](?:
        (?:(?:option|choice|letter|选[ ]项)[ ](?:letter[ ])?)?
            (?:\((?P<tight>[A-Za-z])\)|(?<![ ][A-Za-z][ ])[(\[][ ](?P<spaced>[A-Z])[ ][)\]])
      | (?:option|choice|letter|选[ ]项)[ ](?:letter[ ])?(?P<worded>[A-Z]|[b-h]|a(?![ ][a-z]))
      | (?<=\n[ ])(?P<item>[A-Za-z])(?:[ ]\)|(?=[ ][.:]))
      | (?P<bare>[A-Z]|[a-z](?=[ ](?:[\n.,)]|$)))
            (?![ ][-+×/^][ ][\dA-Za-z][ ]|[ ]=[ ][\d{NUMBER}])
      | (?P<label>[a-z])(?=[ ](?:is|in|which|because)[ ])
      | (?P<ordinal>{"|".join(_ORDINALS)})[ ](?:option|choice)
    )(?=[ ])""",
    re.VERBOSE,
)
# Shown no markers, a model may make up its own: in `(A) Solution B` the text is the answer.
_INVENTED_MARKER = re.compile(
    rf"(?:[{MARKER}](?: [.:])?|[{LETTER}] [.:)]) (?=[{TEXT}{NUMBER}{LETTER}] (?:[\n.,:]|$))"
)


def mark(reply: str, options: Options) -> str:
    """Spell `reply`, from the start of a line, and replace every mention of an option."""
    text = " \n" + spell(reply, options.verbatim)
    for name, index in options.names:
        if name in text:
            text = _mark_name(text, name, index, options)
    text = _LETTERS.sub(lambda match: _mark_letter(match, options), text)
    for later, first in options.twins:  # `(C) 7` agrees with itself even if B is 7 too
        own = f"([{chr(_MARKER + later)}{chr(_LETTER + later)}] (?:[.:,()-] )?)"
        text = re.sub(f"{own}[{chr(_TEXT + first)}{chr(_NUMBER + first)}] ", r"\1", text)
    return text if options.lettered else _INVENTED_MARKER.sub("", text)


def index_of(mention: str) -> int:
    """Return the index of the option that a mention's character stands for."""
    return ord(mention) % 32


def _mark_letter(match: re.Match[str], options: Options) -> str:
    form, letter = match.lastgroup, match[match.lastindex or 0]
    if form == "ordinal":
        index = _ORDINALS.index(letter)
        return " " + chr(_MARKER + (index if index < options.count else NOWHERE))
    if form not in ("bare", "label"):
        kind = _MARKER
    elif letter in options.labels:
        kind = _TEXT
    elif form == "bare":
        kind = _LETTER
    else:
        return match[0]
    return " " + chr(kind + options.letters.get(letter, NOWHERE))


def _is_part(before: str, after: str) -> bool:
    """Tell whether a number between these words is part of an expression or a tuple."""
    return (
        before in _OPERATORS
        or after in _OPERATORS
        or after in ("x", "y", "z")
        or after[:1].isdecimal()
        or before + after in ("(,", ",)")
    )


def _mark_name(text: str, name: str, index: int, options: Options) -> str:
    value = name.strip()
    numeric = value[0].isdecimal() or value[0] in _OPERATORS or value[-1].isdecimal()
    everyday = _EVERYDAY.fullmatch(name)
    pieces: list[str] = []
    done = 0
    start = text.find(name)
    while start >= 0:
        end = start + len(name)
        before = text[text.rfind(" ", 0, start) + 1 : start]
        after = text[end : text.find(" ", end)]
        if everyday:
            named = (before in _OPENERS or len(before.strip("()")) == 1) and after in _CLOSERS
        elif numeric:
            other_unit = after in _UNITS and options.units.get(value, after) != after
            named = not (_is_part(before, after) or other_unit)
        else:
            named = True
        if named:
            pieces += text[done : start + 1], chr((_NUMBER if numeric else _TEXT) + index)
            done = end - 1
        start = text.find(name, end - 1)
    return "".join(pieces) + text[done:]
