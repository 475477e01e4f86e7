"""A request's samples as rows that fork, grow and finish. No model or cache is involved."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby, islice
from random import Random
from typing import NamedTuple

from torch import Tensor

from .request import Finished, Request
from .sampler import pick


class Row(NamedTuple):
    """The samples that have drawn the same tokens so far, and the row they came from."""

    tokens: list[int]
    samples: list[int]
    parent: int


class Branches:
    """Samples that start together, as one row, and fork where they draw different tokens."""

    def __init__(self, request: Request, samples: Sequence[int]) -> None:
        self.request = request
        self.rows = [Row([], list(samples), 0)]
        self._random = {sample: Random(request.seeds[sample]) for sample in samples}

    @property
    def samples(self) -> list[int]:
        """The unfinished samples, as indices into the request's seeds."""
        return [sample for row in self.rows for sample in row.samples]

    @property
    def length(self) -> int:
        """How many tokens each unfinished sample has."""
        return len(self.rows[0].tokens)

    def draws(self) -> list[list[float]]:
        """Return every sample's next uniform number in (0, 1], by row, exact in float32."""
        return [
            [(self._random[sample].getrandbits(24) + 1) / 2**24 for sample in row.samples]
            for row in self.rows
        ]

    def extend(self, picks: Iterable[list[int]]) -> list[Finished]:
        """Give every sample its next token, and return those that it ends."""
        request, finished, rows = self.request, [], []
        for parent, (row, picked) in enumerate(zip(self.rows, picks, strict=True)):
            forks = defaultdict(list)
            for sample, token in zip(row.samples, picked, strict=True):
                forks[token].append(sample)
            for token, samples in forks.items():
                ended = token in request.eos
                tokens = row.tokens if ended else [*row.tokens, token]
                ended = ended or bool(request.stop and request.stop(tokens))
                if ended or len(tokens) >= request.settings.max_new_tokens:
                    finished += [Finished(request.tag, i, [*tokens], not ended) for i in samples]
                else:
                    rows.append(Row(tokens, samples, parent))
        self.rows = _in_parents_places(rows)
        return finished


def _in_parents_places(rows: list[Row]) -> list[Row]:
    """Order rows so that most stand where they stood, and their caches need not move."""
    staying = {row.parent: row for row in rows if row.parent < len(rows)}
    moving = (row for row in rows if staying.get(row.parent) is not row)
    return [staying.get(place) or next(moving) for place in range(len(rows))]


def advance(batch: Sequence[Branches], logits: Tensor) -> list[Finished]:
    """Sample one token for all of a batch, given its rows' logits in order."""
    finished, start = [], 0
    for settings, run in groupby(batch, lambda branches: branches.request.settings):
        alike = list(run)
        draws = [row for branches in alike for row in branches.draws()]
        picks = iter(pick(logits[start : start + len(draws)], settings, draws))
        start += len(draws)
        for branches in alike:
            finished += branches.extend(islice(picks, len(branches.rows)))
    return finished
