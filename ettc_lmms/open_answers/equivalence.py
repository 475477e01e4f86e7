"""Which answers are the same.

Each answer is reduced to a key on its own, so sameness is transitive and order cannot matter.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from ettc_lmms.open_answers.notation import plain
from ettc_lmms.open_answers.values import value_key

_ARTICLE = re.compile(r"^(?:the|an?) (?=[^\W\d]{2})")


def group(answers: Sequence[str | None]) -> list[str | None]:
    """Replace each answer by the shortest of the answers that mean the same. None stays None.

    Examples:
        >>> group(["1/2", "0.50", None, "Paris", "paris."])
        ['1/2', '1/2', None, 'Paris', 'Paris']
    """
    distinct = sorted({a for a in answers if a is not None}, key=lambda a: (len(a), a))
    if len(distinct) < 2:
        return list(answers)
    shortest = {key(answer): answer for answer in reversed(distinct)}
    return [None if answer is None else shortest[key(answer)] for answer in answers]


@lru_cache(maxsize=1 << 16)
def key(answer: str) -> str:
    """Return a text that two answers share if, and only if, they count as the same."""
    text = plain(answer)
    return value_key(text) or "text " + _ARTICLE.sub("", text.casefold()).replace(" ", "")
