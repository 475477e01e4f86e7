"""Find where in a response its vote stands."""

import re
from collections.abc import Sequence

from ettc_lmms.extraction import extract

# A full stop after a lone letter or digit, as in `B. 15`, ends no sentence.
_BREAK = re.compile(r"\n|(?<=[.!?])(?<!\b\w\.) |(?<=。)")
_ANSWER = re.compile(r"answer(?! choice| option)", re.IGNORECASE)
_LAST, _FIRST = 12, 2
"""How many sentences are tried at each end, where answers stand."""


def split_at_vote(
    text: str, vote: int | None, options: Sequence[str], lettered: bool
) -> tuple[str, str, str]:
    """Split a response around the last sentence that, read alone, gives its vote.

    The middle part is empty for an abstention, and where no single sentence gives the vote.
    """
    if vote is not None:
        for start, end in _candidates(text):
            found = extract(text[start:end], options, lettered=lettered)
            if found is not None and options[found].strip() == options[vote].strip():
                return text[:start], text[start:end], text[end:]
    return text, "", ""


def _candidates(text: str) -> list[tuple[int, int]]:
    """Return the sentences to try: those that speak of an answer first, and later ones first."""
    breaks = [match.span() for match in _BREAK.finditer(text)]
    starts, ends = [0, *(end for _, end in breaks)], [*(start for start, _ in breaks), len(text)]
    spans = [(a, b) for a, b in zip(starts, ends, strict=True) if text[a:b].strip()]
    tried = {*spans[-_LAST:], *spans[:_FIRST]}
    return sorted(tried, key=lambda s: (bool(_ANSWER.search(text, *s)), s), reverse=True)
