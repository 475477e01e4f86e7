"""Statements of the answer: `Answer: B`, `the correct option is 15`, a box, `I pick C`."""

import re

from ettc_lmms.extraction.mentions import ANY, LETTER, MARKER, NOWHERE, NUMBER, TEXT, index_of
from ettc_lmms.extraction.sentences import REFUSAL, SENTENCE, denied, named, only

_CUE = re.compile(
    rf"""[ ](?:
        (?:answer|ans|(?:correct|right|best|closest|final|appropriate|likely|matching|my)
            [ ](?:option|choice|letter|match)(?:[ ]letter)?)
        (?:
            (?=[ ](?:[:=|\n—→{ANY}]|-[ ][{MARKER}{LETTER}{TEXT}]))
          | (?:[ ](?:to|for|from|among|of|that|in|based|here|,|\()(?:[ ][^ \n.:]++){{0,20}}?)?
            [ ](?:is|was|remains|(?:would|should|must|will|(?:seems|appears|has)[ ]to)[ ]be)(?=[ ])
        )
      | (?P<box>boxed)
      | 答[ ]案
      # These are everyday words too, so they count only right before an option.
      | (?P<weak>
            (?:final|conclusion)[ ]:
          | (?<=\n[ ])(?:option|choice)[ ]:
          | (?:option|choice|letter|字[ ]母)[ ](?:is|是|为)
          | (?:[iI]|i'll|i'd|will|would|so|therefore|thus)[ ](?:choose|pick|select|go[ ]with|say)
          | (?<!not[ ])(?:choose|pick|select)(?=[ ][{LETTER}][ ](?:[\n.]|$))
          | (?<!不[ ])选(?:[ ][择项])?(?=[ ][为是:{MARKER}{LETTER}])
        )
    )""",
    re.VERBOSE,
)
_FILLER = re.compile(
    r" (?:(?:[\n:=(\[<>,|—→是为应该选项]|-(?! [\d√π])|is|the|boxed|option|choice|letter"
    r"|therefore|thus|then|still|indeed|most|likely|clearly|obviously|definitely|probably"
    r"|actually|approximately|about|either|both) )*+"
)
_OWN_TEXT = rf"(?: [.:,(=-])? (?P<text>[{TEXT}{NUMBER}])(?: \))?"
_HEAD = re.compile(
    rf"(?P<first>[{ANY}])(?: \))?(?:{_OWN_TEXT}(?P<ends>(?= (?:[\n.]|$)))?)?"
    rf"(?: (?:(?:[,(] )?(?:or|and)|[,/&或和]) (?:(?:maybe|possibly|perhaps|boxed) )?"
    rf"(?P<second>[{ANY}])(?! (?:is|are|does|fails|[=×/+]) ))?"
)
_NEXT_ITEM = re.compile(
    rf"(?:[^\n]{{0,300}}+(?:\n )++|[ .,{TEXT}{NUMBER}]++)"
    rf"([{MARKER}]|(?<=\n )[{LETTER}{TEXT}](?= \n))"
)
_UNMEANT = re.compile(
    r" (?:if|whether|suppose|assume|assuming|not (?:think|believe))(?: that)?(?: the)?$"
    r"| (?:first|other|wrong|incorrect|initial|previous|earlier)$"
)
# A box after `or`, or straight after another box, is one of several and no statement of its own.
_JOINED = re.compile(r" (?:or|boxed(?: [^ \n.a-z][^ ]*){1,6} (?:,|and))$")
_PLAN = re.compile(r"(?:to|let's|let|first|step|we need) ")
_VALUE = re.compile(r"(?:[-√] )?[\dπ]")
_REACH = 400


def last_statement(text: str) -> tuple[int, int] | None:
    """Return the option of the last statement that settles anything, and where its cue ends.

    The option is NOWHERE if the statement declines, hedges or gives a value that is no option.
    """
    for cue in reversed(list(_CUE.finditer(text))):
        before = text[max(0, cue.start() - 30) : cue.start()]
        if cue["box"] and _JOINED.search(before):
            continue
        clause = text[cue.end() : cue.end() + _REACH]
        index = leading(clause) if cue["weak"] else _stated(clause)
        if index is not None and not _UNMEANT.search(before):
            return index, cue.end()
    return None


def leading(clause: str) -> int | None:
    """Return the option that `clause` opens with, unless it denies it or starts a list.

    The option is NOWHERE for `A or B`, and for a marker followed by another option's text.
    """
    head = _HEAD.match(clause, _start(clause))
    if not head or denied(clause, head.start()):
        return None
    index = index_of(head["first"])
    rivals = head["second"], head["text"] if head["ends"] is not None else None
    if any(rival and index_of(rival) != index for rival in rivals):
        return NOWHERE
    item = _NEXT_ITEM.match(clause, head.start() + 1)
    if item and index_of(item[1]) == index + 1 and not denied(clause, item.start(1)):
        return None
    return index


def _start(clause: str) -> int:
    filler = _FILLER.match(clause)
    return filler.end() if filler else 0


def _stated(clause: str) -> int | None:
    if (index := leading(clause)) is not None:
        return index
    start = _start(clause)
    sentence = SENTENCE.match(clause, max(0, start - 1))
    if not sentence or _HEAD.match(clause, start) or _PLAN.match(clause, start):
        return None
    if REFUSAL.search(sentence[0]):
        return NOWHERE
    options = named(sentence[0])
    return only(options) if options or _VALUE.match(clause, start) else None
