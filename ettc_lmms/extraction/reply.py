"""Find what a reply finally commits to."""

import re
from collections.abc import Iterator, Sequence

from ettc_lmms.errors import EttcError
from ettc_lmms.extraction.mentions import ANY, NOWHERE, mark
from ettc_lmms.extraction.options import prepare, texts_of
from ettc_lmms.extraction.prose import concluded
from ettc_lmms.extraction.statements import last_statement

_REASONING_TAGS = (("<think>", "</think>"), ("<thinking>", "</thinking>"), ("[THINK]", "[/THINK]"))
_SECOND_THOUGHT = re.compile(
    r"[\n.,] (?:(?:but )?(?:wait|actually|oops|correction|on second thought|no ,)|but(?= it is)) "
)
_NEXT_CLAUSE = re.compile(r" (?:[\n.]|which|so|but) ")
_REVISION = re.compile(
    rf" (?:it is|it should be|it must be|i meant|so|closest(?: is| to)?|corresponds to|matches"
    rf"|\n is) [{ANY}]|[{ANY}] is (?:the )?(?:correct|right|best|closest)"
)
_RETRACTION = re.compile(r"(?:\S+ ){0,5}?(?:no [,.]|wrong|mistake|incorrect|not right) ")


def extract(response: str, options: Sequence[str], *, lettered: bool = True) -> int | None:
    """Return the index of the option that a reply finally commits to, or None. Never guesses.

    Args:
        response: The model's reply.
        options: The texts of the question's 1 to 26 options, without markers.
        lettered: Whether the prompt marked the options A, B, C... If it did, a capital is a marker.
            If not, a letter is a position only where no option could be taken for a marker.

    Raises:
        EttcError: If `response` is not text or `options` is not a list of 1 to 26 options.

    Examples:
        >>> extract("Not (A), so the answer is 15.", ["12", "15", "18"])
        1
    """
    if not isinstance(response, str):
        raise EttcError(f"a response must be text, not {type(response).__name__}")
    prepared = prepare(texts_of(options), lettered)
    for tail in _tails(after_reasoning(response)):
        text = mark(tail, prepared)
        if statement := last_statement(text):
            index = _reconsidered(text, *statement)
            break
    else:
        index = concluded(text)
    return None if index == NOWHERE else index


def after_reasoning(response: str) -> str:
    """Return what follows a reply's reasoning block: nothing, if the block is never closed."""
    for opening, closing in _REASONING_TAGS:
        if closing[0] in response:
            response = response.rpartition(closing)[2]
            if opening in response:
                return ""
    return response.strip()


def _tails(reply: str) -> Iterator[str]:
    """Yield the last line or sentences, then a few more, then all: most answers end a reply."""
    previous = 0
    for size in (1, 200):
        start = max(reply.rfind("\n", 0, -size), reply.rfind(". ", 0, -size - 40)) + 1
        if start > len(reply) // 2 and start != previous:
            yield reply[start:]
        previous = start
    yield reply


def _reconsidered(text: str, index: int, end: int) -> int:
    """Read on past the last statement if it gave no option, or if `Wait, ...` follows it."""
    turn = (_NEXT_CLAUSE if index == NOWHERE else _SECOND_THOUGHT).search(text, end)
    if not turn:
        return index
    rest = " \n " + text[turn.end() :]
    revised = concluded(rest) if _REVISION.search(rest) else NOWHERE
    return revised if revised != NOWHERE or _RETRACTION.match(text, turn.end()) else index
