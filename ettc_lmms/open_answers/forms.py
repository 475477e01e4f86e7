"""Each benchmark's metric for open questions, as one way to write an answer and a test of it.

A form writes an answer from the reply alone, so answers that the benchmark's scorer cannot tell
apart are one text, and no label decides which votes count together. That text is what is submitted.
"""

import math
import operator
import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from ettc_lmms.extraction.reply import after_reasoning
from ettc_lmms.open_answers.equivalence import key
from ettc_lmms.open_answers.notation import plain
from ettc_lmms.open_answers.numbers import extract_number
from ettc_lmms.open_answers.reading import extract_open, stated
from ettc_lmms.open_answers.values import NUMBER, number

MAX_PLACES = 9


class Form(NamedTuple):
    """`read` takes a response to its answer, or None. `accepts` takes that and a gold answer.

    With `grouped`, a question's equivalent answers are then written as the shortest of them.
    """

    read: Callable[[str], str | None]
    accepts: Callable[[str, str], bool] = operator.eq
    grouped: bool = False


def _rounded(value: Decimal | None, places: int) -> str | None:
    """Round as the scorers do, in binary floating point."""
    if value is None or math.isinf(value):
        return None
    return str(round(float(value), places) + 0.0)


def _integer(response: str) -> str | None:
    value = extract_number(response)
    return None if value is None or math.isinf(value) else str(int(float(value)))


def _decimal(places: int, response: str) -> str | None:
    return _rounded(extract_number(response), places)


_LIST = re.compile(rf"\[\s*({NUMBER}(?:\s*,\s*{NUMBER})*)\s*\]")


def _list(response: str) -> str | None:
    reply = after_reasoning(response)
    lists = _LIST.findall(stated(reply) or reply)
    return f"[{', '.join(re.split(r'[, ]+', ' '.join(lists[-1].split())))}]" if lists else None


_POINT = re.compile(r"\((-?\d{1,9}), ?(-?\d{1,9})\)")
_RATIO = re.compile(r"(\d+) ?: ?(\d+)")


def _mathvision_text(answer: str) -> str | None:
    """Write a letter, a point or a number. MathVision has no other answers."""
    text = plain(answer)
    if re.fullmatch("[a-zA-Z]", text):
        return text.upper()
    if point := _POINT.fullmatch(text):
        return f"({int(point[1])},{int(point[2])})"
    value = _rounded(number(_RATIO.sub(r"\1/\2", text)), 2)
    return value and value.removesuffix(".0")


def _mathvision(response: str) -> str | None:
    if whole := _mathvision_text(extract_open(response) or ""):
        return whole
    value = _rounded(extract_number(response), 2)
    return value and value.removesuffix(".0")


def _mathvision_accepts(answer: str, gold: str) -> bool:
    """The official scorer cannot read a gold answer with a degree sign, so none meets it."""
    return "\\circ" not in gold and answer == _mathvision_text(gold)


_LEAD_IN = re.compile(r"(?:could be|so|is|thus|therefore|final|answer|result) |=")
_QUANTITY = re.compile(rf"(?:[a-z ]+ )?({NUMBER})(?: ?[^\W\d][^\d,-]*(?:\^-?\d)?)?")
_FOUND_NUMBERS = [
    re.compile(pattern)
    for pattern in (
        r"-?\b\d{1,3}(?:,\d\d\d)+\b",
        r"-?\d+(?:\.\d+)?e[-+]?\d+",
        r"-?(?:\d*\.\d+|\d+\b)(?![,\d]|e[-+]?\d)",
    )
]
"""What MMMU's scorer takes for the numbers in a text: grouped, with an exponent, and plain."""


def _mmmu(response: str) -> str | None:
    """Write a number to two places, unless it is a fraction that this would spoil, or the words."""
    words = plain(extract_open(response) or "").lower().rstrip("= ")
    text = plain(_LEAD_IN.split(words)[-1]).strip(" .,:;!?'")
    quantity = _QUANTITY.fullmatch(text)
    value = number(text)
    if value is None and quantity:
        value = number(quantity[1])
    elif value is not None and abs(value) < 1000 and ("/" in text or "\\frac" in text):
        fraction = Fraction(value).limit_denominator(1000)
        if 100 % fraction.denominator and math.isclose(fraction, value):
            return str(fraction)
    return _rounded(value, 2) or text or None


def _mmmu_accepts(answer: str, gold: str) -> bool:
    """Accept an answer that holds the gold number, to two places, or the gold text."""
    numbers = [found for pattern in _FOUND_NUMBERS for found in pattern.findall(answer)]
    if (wanted := _float(gold)) is not None:
        return wanted in map(_float, [answer, *numbers])
    gold = gold.strip().lower()
    if _float(answer) is not None:
        return False
    if len(gold) == 1:
        return answer == gold or f" {gold}" in answer or f"{gold} " in answer
    return gold in answer


def _float(text: str) -> float | None:
    with suppress(ValueError):
        return round(float(text.replace(",", "")), 2)
    return None


def _number(response: str) -> str | None:
    """Keep a number as it was written, or else find it among units and words."""
    answer = extract_open(response)
    if answer and number(plain(answer)) is not None:
        return answer
    value = extract_number(response)
    return answer if value is None else str(value)


def _equivalent(answer: str, gold: str) -> bool:
    return key(answer) == key(gold)


FORMS = {
    "integer": Form(_integer),
    **{f"decimal{places}": Form(partial(_decimal, places)) for places in range(MAX_PLACES + 1)},
    "list": Form(_list),
    "mathvision": Form(_mathvision, _mathvision_accepts),
    "mmmu": Form(_mmmu, _mmmu_accepts),
    "free": Form(extract_open, _equivalent, grouped=True),
    "number": Form(_number, _equivalent, grouped=True),
}
"""By the name that run files give. The first three kinds are MathVista's, the last two users'."""
