"""The adaptive budget: ask the most trusted members first, and stop at a clear lead."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ettc_lmms.budgets.agreement import Bools, name_order, steady, with_itself, with_others
from ettc_lmms.scoring.rules import ettc
from ettc_lmms.scoring.votes import ABSTAINED, Floats, Ints, Votes

RISK = 0.05
_SIZES = (3, 6, 11, 20)
"""An unsettled question's samples after each round, over all members, at the default risk."""
_LEAD = 1.5
"""The lead in support that settles a question at the default risk."""
_PILOT = 1.5
"""The pilot has this many questions times the square root of their number."""


@dataclass(frozen=True)
class Adaptive:
    """A pilot round on a few questions, then rounds of growing size wherever the vote is close.

    Attributes:
        risk: The lead and the sizes grow with its log odds.
    """

    name: ClassVar[str] = "adaptive"
    rounds: ClassVar[int] = len(_SIZES) + 1
    risk: float = RISK

    def wanted(self, turn: int, votes: Votes, planned: Ints) -> Ints:
        """Return how many samples each member should have on each question after this round."""
        if turn == 0:
            return np.where(_pilot(votes)[:, None], np.minimum(planned, 2), 0)
        caution = _log_odds(self.risk) / _log_odds(RISK)
        trust, support = _weigh(votes)
        second, first = np.sort(np.pad(support, ((0, 0), (1, 0))))[:, -2:].T
        clear = first - second > _LEAD * caution
        size = max(round(_SIZES[turn - 1] * caution), turn)
        shared = _share_out(size, trust, name_order(votes), planned)
        return np.where(clear[:, None], votes.drawn, np.maximum(votes.drawn, shared))

    def answers(self, votes: Votes, planned: Ints) -> Ints:
        """Return the best supported answers, or ETTC's own where every sample was drawn."""
        support = _weigh(votes)[1]
        given = votes.counts.sum(1) > 0
        # Answers not drawn have numbers too in a replay, which must not move the hash.
        places = np.where(
            votes.options[:, None] > 0, np.arange(given.shape[1]), given.cumsum(1) - 1
        )
        luck = np.take_along_axis(votes.luck, places, 1)
        best = np.where(given & (support == support.max(1, keepdims=True)), luck, -1).argmax(1)
        stopped = np.where(given.any(1), best, ABSTAINED)
        return np.where((votes.drawn == planned).all(1), ettc(votes), stopped)


def _log_odds(risk: float) -> float:
    return math.log1p(-risk) - math.log(risk)


def _pilot(votes: Votes) -> Bools:
    """Choose, by their hashes, the questions on which every member is heard twice."""
    order = np.lexsort((np.array(votes.ids), votes.luck[:, 0]))
    return np.argsort(order) < int(_PILOT * math.sqrt(len(order)))


def _weigh(votes: Votes) -> tuple[Floats, Floats]:
    """Return each member's trust, at most 1, and each question's support for each answer.

    Trust is the cube of how often a member's sample agrees with another from the ensemble. One
    vote is a support of its member's trust. Further votes add less the more that member repeats
    itself on every question, and all count only by their share of its samples on this one.
    """
    sure = with_itself(votes, _pilot(votes))
    agreement = sure + (len(votes.members) - 1) * with_others(votes)
    trust = (agreement / agreement.max()) ** 3
    counts = votes.counts
    worth = counts / (1 + sure[:, None] ** 5 * np.maximum(counts - 1, 0))
    shares = counts / np.maximum(votes.drawn, 1)[..., None]
    return trust, steady((trust[:, None] * worth * shares).sum(1))


def _share_out(size: int, trust: Floats, names: Ints, planned: Ints) -> Ints:
    """Divide `size` samples among the members by trust, as D'Hondt's method divides seats."""
    seats = np.indices((len(trust), min(int(planned.max()), size)))
    members, numbers = seats.reshape(2, -1)
    queue = np.lexsort((names[members], -trust[members] / (numbers + 1)))
    members, numbers = members[queue], numbers[queue]
    possible = numbers < planned[:, members]
    taken = possible & (possible.cumsum(1) <= size)
    shared: Ints = taken.astype(int) @ (members[:, None] == np.arange(len(trust)))
    return shared
