"""MMStar's options, which it writes inside the question."""

import re
from string import ascii_uppercase

from .benchmark import Parsed, Row, position

_PREAMBLE = re.compile(r"\A\S+: Please answer the question[^\n]*\nQuestion: ")
_FORMS = (
    (re.compile(r"\nOptions: A: "), ", {}: "),
    (re.compile(r"(?:\nChoices:)?\n\(A\) "), "\n({})"),
)
"""What starts the first option, and what starts each later one."""


def parse(row: Row) -> Parsed:
    """Split a question from its options, and drop the instruction that some rows open with."""
    text, options = _split(_PREAMBLE.sub("", row["question"].replace("\r\n", "\n")))
    gold = position(row["answer"])
    # MMStar writes "nan" both for a missing option and for the option "None". Only those at
    # the end can be padding, and the gold answer is not.
    while len(options) > gold + 1 and options[-1].strip() == "nan":
        options.pop()
    options = ["None" if option.strip() == "nan" else option for option in options]
    return Parsed(text, options, gold, inline=True)


def _split(question: str) -> tuple[str, list[str]]:
    for first, later in _FORMS:
        if starts := list(first.finditer(question)):
            options = [question[starts[-1].end() :]]
            for letter in ascii_uppercase[1:]:
                if later.format(letter) not in options[-1]:
                    break
                options[-1:] = options[-1].split(later.format(letter), 1)
            return question[: starts[-1].start()], options
    raise ValueError("its question lists no options, as 'Options: A: x, B: y' or '(A) x' lines")
