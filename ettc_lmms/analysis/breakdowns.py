"""Outcomes cut other ways: by category, by entropy, by subset of members, and by prompt."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ettc_lmms.scoring.rules import entropy, member_votes
from ettc_lmms.scoring.scores import outcomes
from ettc_lmms.scoring.votes import Floats, Votes

ENTROPY_EDGES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
"""Each bin's upper end, included. The first bin holds the unanimous votes alone."""
MAX_SUBSETS = 250
"""Enough for every subset of eight members."""


def by_category(
    found: Mapping[str, Floats], labels: Sequence[str | None]
) -> dict[str, dict[str, Floats]]:
    """Split outcomes by each question's label, in order of label. None belongs to no category."""
    rows: dict[str, list[int]] = {}
    for row, label in enumerate(labels):
        if label is not None:
            rows.setdefault(label, []).append(row)
    return {
        label: {key: values[rows[label]] for key, values in found.items()} for label in sorted(rows)
    }


def by_entropy(votes: Votes) -> dict[str, list[Floats]]:
    """Return, for each member and bin of `ENTROPY_EDGES`, the outcomes of its own vote."""
    right = votes.right(member_votes(votes)).astype(float)
    bins = np.searchsorted(ENTROPY_EDGES, entropy(votes))  # NaN falls past the last bin
    return {
        member: [right[bins[:, m] == index, m] for index in range(len(ENTROPY_EDGES))]
        for m, member in enumerate(votes.members)
    }


def subset_sizes(members: int) -> list[int]:
    """Return the sizes of subset to score: all from 2, or as many as `MAX_SUBSETS` allows.

    The whole ensemble comes first, then all but one member, then pairs, triples and so on.
    """
    kept, total = [], 0
    for size in dict.fromkeys([members, members - 1, *range(2, members)]):
        if size >= 2 and total + math.comb(members, size) <= MAX_SUBSETS:
            kept.append(size)
            total += math.comb(members, size)
    return sorted(kept)


def by_members(votes: Votes) -> Iterator[tuple[tuple[str, ...], dict[str, Floats]]]:
    """Yield each subset of members with its outcomes, smallest first. Nothing is fitted."""
    for size in subset_sizes(len(votes.members)):
        for indexes in itertools.combinations(range(len(votes.members)), size):
            subset = votes.of_members(indexes)
            yield subset.members, outcomes(subset, supervised=False)


def without(votes: Votes, member: str) -> dict[str, Floats]:
    """Return the outcomes of all members but one. Nothing is fitted."""
    others = [m for m, name in enumerate(votes.members) if name != member]
    return outcomes(votes.of_members(others), supervised=False)


def by_prompt(thought: Votes, direct: Votes) -> dict[str, tuple[Floats, Floats]]:
    """Pair each score's chain-of-thought and direct outcomes, ready for `difference`.

    Only the questions and members that both have count. With none, the result is empty.
    """
    ids = sorted(set(thought.ids) & set(direct.ids))
    members = [member for member in thought.members if member in direct.members]
    if not ids or not members:
        return {}
    first, second = (
        outcomes(_select(votes, ids, members), supervised=False) for votes in (thought, direct)
    )
    return {key: (first[key], second[key]) for key in first}


def _select(votes: Votes, ids: Sequence[str], members: Sequence[str]) -> Votes:
    row_of = {id: row for row, id in enumerate(votes.ids)}
    rows = [row_of[id] for id in ids]
    arrays = {
        name: getattr(votes, name)[rows] for name in ("choices", "options", "gold", "cut_off")
    }
    chosen = replace(votes, ids=tuple(ids), **arrays)
    return chosen.of_members([votes.members.index(member) for member in members])
