"""Find the number that a reply finally gives, where the question asks for one."""

import re
from decimal import Decimal

from ettc_lmms.extraction.reply import after_reasoning
from ettc_lmms.open_answers.notation import NUMBER_WORDS, plain
from ettc_lmms.open_answers.reading import MAX_ANSWER, declines, stated
from ettc_lmms.open_answers.values import NUMBER, number

_SENTENCE_END = re.compile(r"(?<![:：\s])\s*\n\s*|(?<=[.!?。])\s+(?=[A-Z])")
_COURTESY = re.compile(
    r"(?:sure|okay|i hope|i see the|(?:please )?let me know|is there|do you have)\D*$", re.I
)
_WORD = "|".join(NUMBER_WORDS)
_VALUE = re.compile(
    r"\$[^$\n]*\\[^$\n]*\$|\\\(.*?\\\)"
    rf"|(?<![\w^.])(?<!\w\()(?<!than )(?<!out of )(?:{NUMBER})(?: ?/ ?\d+)?"
    r"(?!\.?\d|st\b|nd\b|rd\b|th\b)"
    rf"|(?<!the )(?<!these )(?<!than )(?<!least )\b(?:{_WORD}|(?<=there are )no|none)\b",
    re.IGNORECASE | re.ASCII,
)
_LEADS_TO_RESULT = re.compile(
    r"(?:\b(?:is|are|was|were|be|equals?|approximately|about|only|total of)|[=≈:：为是])[\s*$\\]*$"
)
_CONCLUDES = re.compile(r"\W*(?:(?:therefore|so|thus|hence|finally|in total)\b|所以|因此)", re.I)
_WORKING = re.compile(r"\b(?:let's|let us|let me|we need|step \d|first,)|^(?:to|find) |=", re.I)
_FINISHED = re.compile(r"(?:[.!。$*]|\\[)\]]|</s>|[:=]\s*\S+)$")
_HEDGE = re.compile(r"(?:^|\b(?:is|be|are) (?:[a-z]+ ){0,4})[\d.]+(?: or | to | and |[-:])\d")
_FORMULA = re.compile(r"\\[a-z]|[√π]|\d\^")
_CLOSING = 3


def extract_number(response: str) -> Decimal | None:
    """Return the value of a reply's stated answer or, without one, of its conclusion.

    Examples:
        >>> extract_number("Of the 7 cubes 3 go. So there are four left.")
        Decimal('4')
    """
    reply = after_reasoning(response)
    if (answer := stated(reply)) is not None:
        return _value_in(re.split(r" (?:with|as|for|when|if) ", answer)[0])
    sentences = [each for each in _SENTENCE_END.split(reply) if not _COURTESY.match(each)]
    if not sentences or declines(sentences[0]) or declines(sentences[-1]):
        return None
    values = (_value_in(each) for each in _candidates(sentences) if len(each) <= 3 * MAX_ANSWER)
    return next((value for value in values if value is not None), None)


def _candidates(sentences: list[str]) -> list[str]:
    """A reply concludes, or leads with its answer, or works towards it unless it is cut off."""
    first, last = sentences[0], sentences[-1]
    if len(sentences) == 1:
        return [first]
    finished = [last] if _FINISHED.search(last[-MAX_ANSWER:]) else []
    conclusions = list(filter(_CONCLUDES.match, [*finished, *sentences[-_CLOSING:-1][::-1]]))
    if "**" in first or (_results(first) and not any(map(_WORKING.search, sentences))):
        return [*conclusions, first, *finished]
    if finished and _results(last):
        return [last, *conclusions]
    if any(map(_WORKING.search, sentences)):
        return [*conclusions, *finished] if finished else []
    return [*conclusions, first, *finished]


def _results(clause: str) -> list[re.Match[str]]:
    """Find the values that follow a word such as `is`."""
    return [
        each
        for each in _VALUE.finditer(clause[: 3 * MAX_ANSWER])
        if _LEADS_TO_RESULT.search(clause, max(0, each.start() - 30), each.start())
    ]


def _value_in(clause: str) -> Decimal | None:
    """Return the value that a clause is, or that it arrives at."""
    if (whole := _value(clause)) is not None:
        return whole
    clause = "" if declines(clause) else clause.rpartition("=")[2]
    if _HEDGE.search(clause):
        return None
    if _FORMULA.search(_VALUE.sub("0", plain(clause) if "$" not in clause else clause)):
        return _value(re.split(r"\b(?:is|be) ", clause)[-1])  # its numbers are only parts
    found = list(_VALUE.finditer(clause))
    bold = [each for each in found if clause.endswith(("**", "**$"), 0, each.start())]
    digits = [each for each in found if not each[0].isalpha()]
    chosen = bold[-1:] or _results(clause)[-1:] or digits or found
    return _value(chosen[0][0]) if chosen else None


def _value(text: str) -> Decimal | None:
    result = plain(re.split(r"=|≈|\\approx", text)[-1])
    return Decimal(0) if result.lower() in ("no", "none") else number(result)
