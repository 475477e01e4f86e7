"""What one marked sentence says about the options."""

import re

from ettc_lmms.extraction.mentions import ANY, LETTER, MARKER, NOWHERE, NUMBER, TEXT, index_of

SENTENCE = re.compile(rf"(?:[^\n.!?]++|(?<=[{MARKER}] )\.(?= [^\n]))++\??")
REFUSAL = re.compile(
    r" (?:(?:not|unable|impossible|difficult|hard) (?:\S+ ){0,3}?"
    r"(?:determin|answer|tell|provid|possible|enough|sufficient|sure|among|listed|say|know)"
    r"|none of|insufficient|unclear|无 法|不 能 确 定)"
)
_MENTION = re.compile(
    rf"[{TEXT}{NUMBER}{MARKER}]"
    rf"|(?:(?<= is )|(?<= be )|(?<= : )|(?<=\n ))[{LETTER}](?= (?:$|[\n.(]|, [a-z]|because))"
    rf"|[{LETTER}](?= \( [{TEXT}{NUMBER}])"
)
_DENIED_BEFORE = re.compile(
    r" (?:not|never|nor|neither|than|unlike|except|instead of|rules? out|ruled out|eliminat\w+"
    r"|exclud\w+|不 是|不 选|排 除) (?:(?:be|a|an|the|in|to|\(|"
    rf"[{ANY}](?: or| and| ,)?) )*$"
)
_DENIED_AFTER = re.compile(
    rf"(?: [{ANY}():,-]| and)*+ (?:(?:is|are|was|seems|looks|can be|would be) (?:also |clearly )?"
    r"(?:not|wrong|incorrect|false|too|unlikely|impossible|eliminated|ruled|excluded)"
    r"|(?:does|do|can|would) not|fails|wrong|incorrect|too|错 误|不) "
)
_SUPPOSED = re.compile(r" (?:if|whether|suppose|assume|assuming|not think|not believe) [^,]*$")
_VALUE = re.compile(rf"(?<!\^ )[\d{NUMBER}]")
_REASON = re.compile(r" (?:because|since|, as|, which|, while|, whereas|, with|, not) ")
_REACH = 80


def supposed(text: str, position: int) -> bool:
    """Tell whether `position` lies in an `if` or `whether` clause."""
    before = text[max(0, position - _REACH) : position + 1]
    clause = before[max(before.rfind("\n"), before.rfind(" . ")) + 1 :]
    return bool(_SUPPOSED.search(clause))


def denied(text: str, position: int) -> bool:
    """Tell whether the mention at `position` is one like `not B` or `B is wrong`."""
    return bool(
        _DENIED_BEFORE.search(text, max(0, position - _REACH // 2), position)
        or _DENIED_AFTER.match(text, position + 1, position + _REACH)
    )


def named(sentence: str) -> set[int]:
    """Return the options that a sentence puts forward.

    Markers outrank texts. The main clause outranks its reasons. A number counts only as the
    result: the clause's last number, or one of several alternatives.
    """
    if sentence.endswith("?") or not _MENTION.search(sentence):
        return set()
    reason = _REASON.search(sentence, 2)
    main = _put_forward(sentence[: reason.start() + 1]) if reason else None
    return (main or _put_forward(sentence)) - {NOWHERE}


def _put_forward(clause: str) -> set[int]:
    found = [
        match
        for match in _MENTION.finditer(clause)
        if not (denied(clause, match.start()) or supposed(clause, match.start()))
    ]
    if markers := {index_of(m[0]) for m in found if m[0] >= MARKER[0]}:
        return markers
    values = [m for m in found if m[0] >= NUMBER[0]]
    if values and " or " not in clause:
        last = values[-1]
        found = [m for m in found if m[0] < NUMBER[0]]
        if not _VALUE.search(clause, last.end()):
            found.append(last)
    return {index_of(m[0]) for m in found}
