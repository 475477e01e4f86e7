"""What one marked sentence says about the options."""

import re

from ettc_lmms.extraction.mentions import ANY, LETTER, MARKER, NOWHERE, NUMBER, TEXT, index_of

# `B. 15` is one sentence. A question keeps its mark.
SENTENCE = re.compile(rf"(?:[^\n.!?]++|(?<=[{MARKER}{LETTER}] )\.(?= [{TEXT}{NUMBER}]))++\??")
REFUSAL = re.compile(
    r" (?:(?:not|unable|impossible|difficult|hard) (?:\S+ ){0,3}?"
    r"(?:determin|answer|tell|provid|possible|enough|sufficient|sure|among|listed|say|know)"
    r"|none (?:of|[\n.]|$)|no correct|insufficient|unclear|unknown $|无 法|不 能 确 定)"
)
# A bare letter counts only where the sentence arrives at it, or beside an option's text.
_MENTION = re.compile(
    rf"""[{TEXT}{NUMBER}{MARKER}]
    | [{LETTER}](?<![{LETTER}][ ],[ ].)(?:
        (?:(?<=[ ](?:is|be|so)[ ].)|(?<=[:,是为][ ].)|(?<=^[ ].)|(?<=ly[ ].))
        (?=[ ](?:$|[(.:]|,[ ]but|or[ ][{LETTER}]))
      | (?<=[ ]or[ ].)(?=[ ]$)
      | (?=[ ](?:[(.:,-][ ])?[{TEXT}{NUMBER}][ ](?:\)[ ])?$)
    )""",
    re.VERBOSE,
)
_DENIED_BEFORE = re.compile(
    r" (?:not|never|nor|neither|than|unlike|except|instead of|rule[sd]? out|eliminat\w+"
    rf"|exclud\w+|reject|不 是|不 选|排 除) (?:(?:be|an?|the|in|to|\(|[{ANY}](?: or| and)?) )*$"
)
_DENIED_AFTER = re.compile(
    rf"(?:(?: \.)? [{TEXT}{NUMBER}]| [():]| (?:and|or) [{ANY}])*+ (?:"
    r"(?:is|are|was|seems|looks|can be|would be) (?:also |clearly )?"
    r"(?:not|wrong|incorrect|false|too|unlikely|impossible|eliminated|ruled|excluded)"
    r"|(?:does|do|can|would) not|fails|(?:- )?(?:wrong|incorrect|too)|错 误|不|\?) "
)
_SUPPOSED = re.compile(
    r" (?:if|whether|suppose|assume|assuming|not (?:think|believe)|to (?:determine|find|check)"
    r"|let's|let me|check|checking|consider|try|examine|evaluate) "
    r"(?:(?!(?:,|:|then|so|therefore|thus) )[^ \n.]++ )*+$"
)
_VALUE = re.compile(rf"(?<!\^ )[\d{NUMBER}]")
_REASON = re.compile(r" (?:because|since|, (?:as|which|while|whereas|with|not)) ")
_REACH = 80


def supposed(text: str, position: int) -> bool:
    """Tell whether the word at `position` is only tried out, as after `if` or `let's check`."""
    return bool(_SUPPOSED.search(text, max(0, position - _REACH), position))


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
    return main or _put_forward(sentence)


def only(options: set[int]) -> int:
    """Return the one option in `options`, or NOWHERE."""
    return min(options) if len(options) == 1 else NOWHERE


def _put_forward(clause: str) -> set[int]:
    found = [
        match
        for match in _MENTION.finditer(clause)
        if not (denied(clause, match.start()) or supposed(clause, match.start()))
    ]
    if markers := {index_of(m[0]) for m in found if m[0] >= MARKER[0]} - {NOWHERE}:
        return markers
    texts = [m for m in found if m[0] < NUMBER[0]]
    values = [m for m in found if NUMBER[0] <= m[0] <= NUMBER[-1]]
    if values and " or " not in clause and " between " + values[0][0] not in clause:
        values = [] if _VALUE.search(clause, values[-1].end()) else values[-1:]
    return {index_of(m[0]) for m in texts + values}
