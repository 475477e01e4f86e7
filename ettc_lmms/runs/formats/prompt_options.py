"""The options that a prompt lists, for logs that keep no other record of them."""

import re
from string import ascii_uppercase

_MARKERS = (r"\({}\)", r"\[{}\]", r"{}\.", r"{}:", r"{}\)")
_OPENING = r"(?:^|\n|[:?] )[ \t]*"
_BETWEEN = (r"\n[ \t]*", r"[,;]?\s")
"""One option a line, or all run in. The first is preferred, as options may hold markers."""
_FORMS = [
    [
        re.compile(f"{_OPENING if x == 'A' else between}{marker.format(x)} ?")
        for x in ascii_uppercase
    ]
    for between in _BETWEEN
    for marker in _MARKERS
]


def options_in(prompt: str) -> tuple[str, ...]:
    """Return the last list of two or more items lettered from A, or nothing."""
    found = [_listed(prompt, form, start) for form in _FORMS for start in form[0].finditer(prompt)]
    lists = [(end, options) for end, options in found if len(options) > 1]
    return max(lists, key=lambda each: each[0], default=(0, ()))[1]


def _listed(
    prompt: str, form: list[re.Pattern[str]], marker: re.Match[str]
) -> tuple[int, tuple[str, ...]]:
    """Follow the markers from one A. Return where the last one's line ends, and the options."""
    options = []
    for pattern in form[1:]:
        following = pattern.search(prompt, marker.end())
        text = prompt[marker.end() : following.start()] if following else ""
        if not following or ("\n" in text and form[0].search(text)):
            break
        options.append(text.strip())
        marker = following
    line, *below = prompt[marker.end() :].split("\n")
    # Where options span lines, so may the last: it runs up to the closing instruction.
    more = below[:-1] if any("\n" in option for option in options) else []
    return marker.end() + len(line), (*options, "\n".join([line, *more]).strip())
