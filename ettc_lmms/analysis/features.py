"""Feature best-of-N: pick one of a member's replies by its text alone, and take its vote."""

import string
from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from ettc_lmms.scoring.votes import Floats, Ints, Votes

PIVOTS = (
    "wait", "oh", "actually", "i missed something",
    "let me doublecheck", "let me double check", "to verify", "checking again",
    "what if", "another way to look at this", "alternatively",
    "now i see how", "this connects back to", "putting this together",
)  # fmt: skip
VAGUE = (
    "maybe", "possibly", "perhaps", "probably", "might be", "could be", "it seems",
    "somewhat", "rather", "kind of", "sort of", "generally", "typically",
)  # fmt: skip


class Features(NamedTuple):
    """The counts that a reply is judged by. `vocabulary` is its number of distinct words."""

    words: int
    vocabulary: int
    pivots: int
    vague: int


class Picks(NamedTuple):
    """The index of the reply that each rule picks, or -1 where there is no reply."""

    pivot_words: int = -1
    length: int = -1
    feature_all: int = -1


def pick(id: str, texts: Sequence[str], tokens: Sequence[int | None] = ()) -> Picks:
    """Pick among one member's replies to one question.

    Words stand in for tokens unless every reply's token count is known. Ties fall to a hash of
    the question's id and the text, so the order of replies cannot change the text picked.
    """
    if not texts:
        return Picks()
    seen = {text: (measure(text), _luck(id, text)) for text in set(texts)}
    found, luck = zip(*map(seen.__getitem__, texts), strict=True)
    lengths = [count for count in tokens if count is not None]
    if len(lengths) != len(texts):
        lengths = [each.words for each in found]
    costs = (
        [-each.pivots for each in found],
        [-length for length in lengths],
        [_feature_all(each, length) for each, length in zip(found, lengths, strict=True)],
    )
    return Picks(*(min(zip(cost, luck, range(len(texts)), strict=True))[-1] for cost in costs))


def best_of_n(votes: Votes, picks: Ints) -> dict[str, Floats]:
    """Score `Picks` stacked as (questions, members, rules).

    Returns:
        For each rule, outcomes of shape (questions, members): NaN where nothing was picked.
    """
    right = votes.right(np.take_along_axis(votes.choices, np.maximum(picks, 0), -1))
    found = np.where(picks >= 0, right, np.nan)
    return {rule: found[..., r] for r, rule in enumerate(Picks._fields)}


def measure(text: str) -> Features:
    """Count words, and pivot and vague phrases as whole words in any case."""
    plain = _plain(text)
    words = plain.split()
    vocabulary = set(words)
    counts = [0, 0]
    padded = b" %b " % plain
    for key in _PHRASES.keys() & vocabulary:
        for kind, phrase in _PHRASES[key]:
            at = padded.find(phrase)
            while at >= 0:  # not count(): a repeated word shares a space with its neighbour
                counts[kind] += 1
                at = padded.find(phrase, at + 1)
    return Features(len(words), len(vocabulary), *counts)


def _feature_all(found: Features, tokens: int) -> float:
    """Return the paper's sum, of counts raised by one. It is low for long, rich, firm replies."""
    rewarded = 1 / (tokens + 1) + 1 / (found.vocabulary + 1) + 1 / (found.pivots + 1)
    return rewarded + 1 - 1 / (found.vague + 1)


def _luck(id: str, text: str) -> bytes:
    return blake2b(f"{id}\n{text}".encode(errors="replace"), digest_size=8).digest()


def _plain(text: str) -> bytes:
    """Lower the case and blank all but letters and digits. Bytes are several times faster."""
    data = text.encode(errors="replace")
    if not text.isascii():
        for character in set(data.translate(None, _ASCII).decode()):
            if not character.isalnum():
                data = data.replace(character.encode(), b" ")
    return data.translate(_LOWER_OR_BLANK)


def _by_longest_word() -> dict[bytes, list[tuple[int, bytes]]]:
    """Index the phrases, so that one is looked for only in replies that have its longest word."""
    index: dict[bytes, list[tuple[int, bytes]]] = {}
    for kind, phrases in enumerate((PIVOTS, VAGUE)):
        for phrase in phrases:
            key = max(phrase.encode().split(), key=len)
            index.setdefault(key, []).append((kind, f" {phrase} ".encode()))
    return index


_ASCII = bytes(range(128))
_BLANKED = _ASCII.translate(None, (string.ascii_letters + string.digits).encode())
_LOWER_OR_BLANK = bytes.maketrans(_BLANKED, b" " * len(_BLANKED)).lower()
_PHRASES = _by_longest_word()
