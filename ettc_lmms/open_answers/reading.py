"""Find the free-form answer that a reply finally gives."""

import re

from ettc_lmms.extraction.reply import after_reasoning

MAX_ANSWER = 200
"""Anything longer, in characters, is not taken for an answer."""

_CUE = re.compile(
    r"(?P<box>\\(?:boxed|fbox) ?\{)|(?P<tag><answer>)"
    r"|\banswer(?:[*_ ]*:|(?: (?:to|for) [^.\n:]{1,60}?)? (?:is|would be|should be)\b)"
    r"|答案[是为:：]",
    re.IGNORECASE,
)
_BRACE = re.compile(r"(?<!\\)[{}]")
_OPENING = re.compile(r"(?:[\s*:：]|\\\[|\$\$)*")
_END = re.compile(r"\n|</answer>|。|(?<=[^.\s]{2}|.\d)\.\** +(?=[A-Z])|,? (?:because|since|which) ")
_WRAPPED = re.compile(r"\$+([^$]*)\$+|\\\((.*)\\\)|\"([^\"]*)\"|`([^`]*)`|\\text\w*\{([^{}]*)\}")
_REFUSAL = re.compile(
    r"\b(?:cannot|can't|can not|unable to|not possible to|impossible to) (?:\w+ ){0,2}?"
    r"(?:determin|answer|tell|provid|help|see|calculat|assist|process|view|find)"
    r"|\b(?:don't|do not) (?:know|have enough)"
    r"|\b(?:not (?:provide |contain |give )?enough|insufficient|not provide) information"
    r"|\bi(?:'m| am) (?:sorry|not sure)|^sorry|无法",
    re.IGNORECASE,
)


def extract_open(response: str) -> str | None:
    r"""Return the answer that a reply finally gives, or None. A short reply is its own answer.

    Examples:
        >>> extract_open(r"Half of it is shaded, so $\boxed{\frac{1}{2}}$.")
        '\\frac{1}{2}'
    """
    reply = after_reasoning(response)
    answer = stated(reply)
    if answer is None:
        answer = "" if "\n" in reply or _CUE.search(reply) else _bare(reply)
    return answer if 0 < len(answer) <= MAX_ANSWER and not declines(answer) else None


def stated(reply: str) -> str | None:
    """Return what the last box or statement such as `Answer: 5` holds, if there is one."""
    for cue in reversed(list(_CUE.finditer(reply))):
        rest = reply[cue.end() : cue.end() + 2 * MAX_ANSWER]
        if answer := _bare(_boxed(rest) if cue["box"] else _first_clause(rest)):
            return answer
    return None


def declines(text: str) -> bool:
    """Tell whether a text says that no answer can be given."""
    return bool(_REFUSAL.search(text))


def _boxed(rest: str) -> str:
    depth = 1
    for brace in _BRACE.finditer(rest):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return rest[: brace.start()]
    return ""


def _first_clause(rest: str) -> str:
    clause = _END.split(_OPENING.sub("", rest, count=1), maxsplit=1)[0]
    return "" if "\\boxed" in clause else clause.removesuffix("\\]").removesuffix("$$")


def _bare(text: str) -> str:
    """Take off emphasis, quotes, formula delimiters and the full stop."""
    text = text.strip().strip("*").rstrip(".。* ").strip()
    wrapped = _WRAPPED.fullmatch(text)
    return _bare(wrapped[wrapped.lastindex or 0]) if wrapped else text
