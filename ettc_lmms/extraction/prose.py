"""Replies that never state an answer in so many words."""

import re

from ettc_lmms.extraction.mentions import ANY, LETTER, MARKER, NOWHERE, NUMBER, TEXT, index_of
from ettc_lmms.extraction.sentences import REFUSAL, SENTENCE, named, supposed
from ettc_lmms.extraction.statements import leading

_VERDICT = re.compile(
    rf"([{ANY}])(?: [{TEXT}{NUMBER}(),])*+ (?:(?:is|seems|appears|would)(?: to)?(?: be)? "
    r"(?:the |my )?(?:most |more |only )?"
    r"(?:correct|right|best|answer|closest|appropriate|likely (?:option|answer|choice))|正 确) "
)
_OPENING = re.compile(
    rf"(?: \n)++ (?:[{MARKER}]|[{ANY}] (?:$|[\n.,:;!()—-]|because)|[{LETTER}] [{TEXT}{NUMBER}])"
)
_ITEM = re.compile(rf"\n (?:\d+ \. )?([{MARKER}]|[{TEXT}{NUMBER}](?= [:\n]| $))")
_CONCLUDING = re.compile(
    r" (?:(?:therefore|thus|hence|so|consequently|in conclusion|in summary|overall) |因 此|所 以)"
)
_FINISHED = re.compile(rf"(?:[.!)\]{ANY}] |\n )$")
_COURTESY = re.compile(r" (?:hope|let me know|questions|feel free) ")


def concluded(text: str) -> int:
    """Return the option that marked prose settles on, or NOWHERE."""
    verdicts = [v for v in _VERDICT.finditer(text) if not supposed(text, v.start())]
    if verdicts:
        return index_of(verdicts[-1][1])
    listing = len({index_of(item) for item in _ITEM.findall(text)}) > 1
    if _OPENING.match(text) and not listing and (index := leading(text[:400])) is not None:
        return index
    sentences = [s for s in SENTENCE.findall(text) if s.strip() and not _COURTESY.search(s)]
    if not sentences:
        return NOWHERE
    finished = len(sentences) == 1 or _FINISHED.search(text[-4:])
    for back, sentence in enumerate(reversed(sentences[-3:])):
        if REFUSAL.search(sentence) and not re.search(f"[{MARKER}]", sentence):
            return NOWHERE
        item = listing and _ITEM.match("\n" + sentence)
        if item:
            return NOWHERE
        if _CONCLUDING.search(sentence) and (finished or back == 0):
            if options := named(sentence):
                return _only(options)
            break
    if listing and not finished:
        return NOWHERE
    if not finished:
        return NOWHERE
    if (
        len(sentences) > 1
        and not re.search(f"[{NUMBER}]", sentences[0])
        and len(options := named(sentences[0])) == 1
    ):
        return _only(options)
    if options := named(sentences[-1]):
        return _only(options)
    return _only({i for s in sentences for i in named(re.sub(f"[{NUMBER}]", "0", s))})


def _only(options: set[int]) -> int:
    return min(options) if len(options) == 1 else NOWHERE
