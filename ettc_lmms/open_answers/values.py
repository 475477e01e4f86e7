"""The value of a number or a formula. Plain numbers are read here, the rest by the calculator."""

import re
from decimal import Context, Decimal

from ettc_lmms.open_answers.calculator import calculate

_DIGITS = Context(prec=30)
NUMBER = r"[-+]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,3})?"
_RATIO = re.compile(
    rf"({NUMBER})(?: ?/ ?({NUMBER}))?|\\frac ?\{{({NUMBER})\}} ?\{{({NUMBER})\}}", re.ASCII
)
_MIXED = re.compile(r"(\d+) (\d+)/(\d+)")
_COMMAND = r"\\(?:frac|sqrt|pi|times|cdot|div|sin|cos|tan|ln|log|binom|alpha|beta|theta)"
# No words, quotes, underscores or attribute access: nothing but arithmetic reaches the parser.
_FORMULA = re.compile(
    rf"(?:{_COMMAND}|[a-zA-Z]{{1,2}}(?![a-zA-Z])|\.(?=\d)|[-+*/^!(){{}}\[\] 0-9]){{1,200}}+"
)
_OPERATION = re.compile(r"[\\+*/^!]|[a-z] ?- ?\d|\d[a-z]$")
_NOT_ARITHMETIC = re.compile(r"/\d+/|\d +\d|^[a-zA-Z]+[/+][a-zA-Z]*$")


def value_key(text: str) -> str | None:
    """Return a text that stands for the value of a plainly written answer, if it has one."""
    symbols, value = _evaluated(text) or ("", None)
    return None if value is None else f"value {symbols} {value}"


def number(text: str) -> Decimal | None:
    """Return the value of a plainly written answer, if it is a number."""
    symbols, value = _evaluated(text) or ("", None)
    return None if symbols else value


def _evaluated(text: str) -> tuple[str, Decimal] | None:
    """Return a formula's variables, and its value at one fixed point, to 30 digits."""
    if ratio := _RATIO.fullmatch(text):
        above, below = (
            Decimal(part.replace(",", ""))
            for part in (ratio[1] or ratio[3], ratio[2] or ratio[4] or "1")
        )
        return ("", _rounded(_DIGITS.divide(above, below))) if below else None
    if mixed := _MIXED.fullmatch(text):
        text = mixed.expand(r"\1+\2/\3")
    if not _FORMULA.fullmatch(text) or not _OPERATION.search(text) or _NOT_ARITHMETIC.search(text):
        return None
    found = calculate(text)
    return (found[0], _rounded(Decimal(found[1]))) if found else None


def _rounded(value: Decimal) -> Decimal:
    return _DIGITS.normalize(value) if value else Decimal(0)
