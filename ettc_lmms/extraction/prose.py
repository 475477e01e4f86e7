"""Replies that never state an answer in so many words."""

import re

from ettc_lmms.extraction.mentions import ANY, LETTER, MARKER, NOWHERE, NUMBER, TEXT, index_of
from ettc_lmms.extraction.sentences import REFUSAL, SENTENCE, named, only, supposed
from ettc_lmms.extraction.statements import leading

_VERDICT = re.compile(
    rf"(?P<rival>[{ANY}] (?:or|and|nor|,) )?(?P<option>[{ANY}])(?: [{TEXT}{NUMBER}(),.:-]){{0,5}}+ "
    r"(?:(?:is|seems|appears|would|must)(?: to)?(?: be)? (?:the |my )?(?:most |more |only )?"
    r"(?:correct|answer|(?:right|best|closest|appropriate|likely|final)"
    r"(?= (?:option|answer|choice|match|fit|1|[\n.,]|$)))|正 确) "
)
_OPENING = re.compile(
    rf"(?: \n)++ (?:[{MARKER}]|[{LETTER}] [{TEXT}{NUMBER}]"
    rf"|[{ANY}] (?:$|[\n.,:;!()—-]|because|it |there ))"
)
_ITEM = re.compile(rf"\n ([{MARKER}]|[{TEXT}{NUMBER}](?= [:\n]| $)|[{LETTER}](?= \n| $))")
_RECITED = re.compile(rf"([{MARKER}]) (?:[.:] )?[{TEXT}{NUMBER}]")
_LIST_HEADING = re.compile(r" (?:options?|choices?)(?: are)?(?: :)? $")
_CONCLUDING = re.compile(
    r" (?:(?:therefore|thus|hence|consequently|in conclusion|in summary|overall) |因 此|所 以)"
    r"|(?:^| ,) so "
)
_FINISHED = re.compile(
    rf"(?:[.!)\]] |\n |(?:[\n.:]| is| be) [{ANY}] |[{MARKER}] [{TEXT}{NUMBER}] )$"
)
_COURTESY = re.compile(r" (?:hope|let me know|questions|feel free) ")
_DANGLING = re.compile(r" (?:[-,:=+×/(]|the|an?|to|of|and|or|is|are|we|that|in|by|with) $")
_EMPTY_CUE = re.compile(r"(?<=\n )(?:final )?answer : $")
_ARRIVES = re.compile(
    rf"[{MARKER}]|(?:^| is| are| be)(?: an?| the)? [{TEXT}{LETTER}] $|^ [{ANY}] $"
)
_MARKER = re.compile(f"[{MARKER}]")
_NUMBER = re.compile(f"[{NUMBER}]")


def concluded(text: str) -> int:
    """Return the option that marked prose settles on, or NOWHERE.

    In order: a verdict, an option that opens the reply, and then the sentences of a reply that
    was not cut off. The items of a list of options commit to nothing.
    """
    text = _EMPTY_CUE.sub("", text)
    items = [index_of(item) for item in _ITEM.findall(text)]
    listing = len(set(items)) > 1
    sentences = [s for s in SENTENCE.findall(text) if s.strip() and not _COURTESY.search(s)]
    if not sentences:
        return NOWHERE
    ending = text[-12:]
    reciting = _stops_reciting(text, sentences[-1], listing)
    finished = not reciting and bool(
        _FINISHED.search(ending) or (len(sentences) == 1 and not _DANGLING.search(ending))
    )
    if (index := _verdict(sentences, listing, finished)) is not None:
        return index
    opens_list = listing and items[1] == items[0] + 1 and _ITEM.match("\n" + sentences[0])
    if not opens_list and _OPENING.match(text) and (index := leading(text)) is not None:
        return index
    last = sentences[-1]
    if REFUSAL.search(last) and not _MARKER.search(last):
        return NOWHERE
    if items == [0] and len(sentences) > 1 and _LIST_HEADING.search(sentences[-2]):
        return NOWHERE
    if listing and _ITEM.match("\n" + last):
        # An item that comes round again, out of turn, is the choice, unless it was denied before.
        repeated = items[-1] in items[:-1] and items[-1] != items[-2] + 1 and len(last) < 8
        standing = repeated and any(items[-1] in named(each) for each in sentences[:-1])
        return only(named(last)) if standing else NOWHERE
    if _CONCLUDING.search(last) and not _DANGLING.search(ending) and (options := named(last)):
        return only(options)
    return _summary(sentences, listing) if finished else NOWHERE


def _stops_reciting(text: str, last: str, listing: bool) -> bool:
    """Tell whether a reply breaks off at `(C) 18`, in a list or just as that option's turn came."""
    item = _RECITED.fullmatch(last.strip())
    if not item or not text.endswith(last):
        return False
    earlier = {index_of(marker) for marker in _RECITED.findall(text, 0, len(text) - len(last))}
    index = index_of(item[1])
    return listing or (index > 0 and index not in earlier and earlier.issuperset(range(index)))


def _verdict(sentences: list[str], listing: bool, finished: bool) -> int | None:
    """Read the last `B is correct` or `therefore (B)`; in a list, two verdicts cancel out."""
    found = set()
    for sentence in reversed(sentences):
        verdict = _VERDICT.search(sentence)
        if verdict and not sentence.endswith("?") and not supposed(sentence, verdict.start()):
            rival = verdict["rival"] and index_of(verdict["rival"][0])
            index = index_of(verdict["option"])
            found.add(index if rival in (None, index) else NOWHERE)
            if not (listing and _ITEM.match("\n" + sentence)):
                break
        elif finished and not found and _CONCLUDING.search(sentence) and _MARKER.search(sentence):
            found = named(sentence)
            if found:
                break
    return only(found) if found else None


def _summary(sentences: list[str], listing: bool) -> int:
    """Read a finished reply: its conclusion, its ends, or the only option that it names."""
    for sentence in reversed(sentences[-3:]):
        if _CONCLUDING.search(sentence):
            if options := named(sentence):
                return only(options)
            break
    last = named(sentences[-1])
    if last and _ARRIVES.search(sentences[-1]):
        return only(last)
    # Away from the end, a number is a step of the working.
    worded = [named(_NUMBER.sub("0", sentence)) for sentence in sentences]
    if len(worded[0]) == 1 and not listing:
        return only(worded[0])
    return only(last or set().union(*worded))
