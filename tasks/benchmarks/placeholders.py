"""Image placeholders, such as `<image 1>`, put into words or taken out.

Where a question names several images but has one file, that file is a montage whose panels bear
the same numbers. So the numbers are kept whenever there are several.
"""

import re

_TAG = re.compile(r"<image ?(\d{0,3})>", re.IGNORECASE)
_RUN = re.compile(
    rf"(?P<article>\bthe +)?(?P<tags>{_TAG.pattern}(?:\s*{_TAG.pattern})*)(?P<gap>\s*)",
    re.IGNORECASE,
)
_PREPOSITION = re.compile(r"\b(?:in|of|on|from|see)\Z", re.IGNORECASE)
_COMPLETE = re.compile(r"(?:[.?:)\]]|\ban?|\b(?:the|this|these)(?: \w+){1,2})\Z", re.IGNORECASE)
"""The end of a sentence or of a noun phrase, to which an image can only be an aside."""


def numbers(text: str) -> set[int]:
    """Return the numbers of the images that a text names."""
    return {int(number or 1) for number in _TAG.findall(text)}


def reword(text: str, several: bool) -> str:
    """Drop placeholders that stand between sentences, and put the others into words."""
    return _RUN.sub(lambda run: _in_words(run, several), text).strip()


def reword_option(option: str, several: bool) -> str:
    """Name every image of an option, for which the image may be all there is."""
    return _RUN.sub(lambda run: _spaced(run, _name(run, several)), option)


def _in_words(run: re.Match[str], several: bool) -> str:
    lead = run.string[max(0, run.start() - 80) : run.start()]
    before, following = lead.rstrip(), run.string[run.end() : run.end() + 1]
    opens = not before or before[-1] in ".?!" or lead.rstrip(" ").endswith("\n")
    closes = not following or following.isupper() or "\n" in run["gap"]
    name = _name(run, several)
    if run["article"] or _PREPOSITION.search(before):
        words = name
    elif opens and closes and (before or following) and not (several and following):
        return run["gap"] if lead[-1:].strip() else ""
    elif closes or _COMPLETE.search(before):
        words = f"(see {name})"
    else:
        words = name
    return _spaced(run, words[0].upper() + words[1:] if opens else words)


def _name(run: re.Match[str], several: bool) -> str:
    if not several:
        return "the image"
    return " and ".join(f"image {number}" for number in sorted(numbers(run["tags"])))


def _spaced(run: re.Match[str], words: str) -> str:
    """Keep the words from running into their neighbours."""
    previous = run.string[max(0, run.start() - 1) : run.start()]
    following = run.string[run.end() : run.end() + 1]
    left = " " if previous.strip() not in ("", "(") else ""
    return left + words + (run["gap"] or (" " if following.isalnum() else ""))
