"""Statements of the answer: `Answer: B`, `the correct option is 15`, a box, `I pick C`."""

import re

from ettc_lmms.extraction.mentions import ANY, LETTER, MARKER, NOWHERE, NUMBER, TEXT, index_of
from ettc_lmms.extraction.sentences import REFUSAL, SENTENCE, denied, named, supposed

_CUE = re.compile(
    rf"""[ ](?:
        (?:answer|ans|(?:correct|right|best|closest|final|appropriate|likely|matching|my)
            [ ](?:option|choice|letter|match)(?:[ ]letter)?)
        (?:
            [ ](?:[:=\n]|(?=[{ANY}])|-(?=[ ][{MARKER}{LETTER}]))
          | (?:[ ](?:to|for|from|among|of|that|in|based|here|,)(?:[ ][^ \n.:]++){{0,16}}?)?
            [ ](?:is|be|was|remains|(?:would|should|must|will|(?:seems|appears)[ ]to)[ ]be)[ ]
        )
      | (?<!or[ ])(?<!and[ ])boxed
      | (?:final|conclusion|(?<=\n[ ])(?:option|choice))[ ]:
      | (?:option|choice|letter)[ ]is(?=[ ](?::[ ])?(?:\n[ ])*+[{ANY}])
      | (?<!not[ ])(?:choose|pick|select|go[ ]with)(?=[ ][{MARKER}{LETTER}])
      | (?:[iI]|i'll|i'd|will|would)[ ](?:choose|pick|select|go[ ]with|say)
      | 答[ ]案|(?<!不[ ])选(?:[ ][择项])?(?=[ ][为是:{MARKER}{LETTER}])
    )""",
    re.VERBOSE,
)
_FILLER = (
    r"(?:(?:[\n:=(\[<>,是为应该选项]|is|the|boxed|option|choice|letter|therefore|thus|then|still"
    r"|indeed|most|likely|clearly|obviously|definitely|probably|actually|approximately|about) )*+"
)
_SAME_BREATH = rf"(?: [.:,(=-])?(?: [{TEXT}{NUMBER}](?: \))?)"
_HEAD = re.compile(
    rf" ?{_FILLER}(?P<first>[{ANY}])(?: \))?(?:{_SAME_BREATH}(?<=[{TEXT}{NUMBER})]))?"
    rf"(?: (?P<link>(?:, )?(?:or|and)|[,/&或和]) (?:(?:maybe|possibly|perhaps|boxed) )?"
    rf"(?P<second>[{ANY}])(?! (?:is|are|does|fails) ))?"
)
_LIST = re.compile(rf"[^\n{MARKER}]{{0,300}}+(?:\n )*+([{MARKER}])")
_OFF_LIST = re.compile(rf" ?{_FILLER}(?:[-√π] )?[\dπ]")
_START = re.compile(rf" ?{_FILLER}")
_REACH = 400


def last_statement(text: str) -> tuple[int, int] | None:
    """Return the option of the last statement that settles anything, and where its cue ends.

    The option is NOWHERE if the statement declines, hedges or gives a value that is no option.
    """
    for cue in reversed(list(_CUE.finditer(text))):
        if supposed(text, cue.start()) and cue[0] != " boxed":
            continue
        index = _stated(text[cue.end() : cue.end() + _REACH])
        if index is not None:
            return index, cue.end()
    return None


def leading(clause: str) -> int | None:
    """Return the option that `clause` opens with, unless it denies it or starts a list."""
    head = _HEAD.match(clause)
    if not head or denied(clause, head.start("first")):
        return None
    index = index_of(head["first"])
    if head["second"] and index_of(head["second"]) != index:
        return NOWHERE
    if MARKER[0] <= head["first"] <= MARKER[-1]:
        following = _LIST.match(clause, head.end("first"))
        if following and index == 0 and index_of(following[1]) == 1:
            return None
    return index


def _stated(clause: str) -> int | None:
    index = leading(clause)
    if index is not None:
        return index
    start = _START.match(clause)
    sentence = SENTENCE.match(clause, start.end() - 1) if start and start.end() else None
    if not sentence or _HEAD.match(clause):
        return None
    if REFUSAL.search(sentence[0]):
        return NOWHERE
    if len(options := named(sentence[0])) == 1:
        return options.pop()
    return NOWHERE if options or _OFF_LIST.match(clause) else None
