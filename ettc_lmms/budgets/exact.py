"""The exact budget: stop once no outcome of the other samples could change the ETTC answer.

Only `Race.settled` ends a question early. The forecasts here decide whom to ask first, so they
change the cost and never an answer.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ettc_lmms.budgets.agreement import Bools, steady, with_itself, with_others
from ettc_lmms.budgets.bounds import Race, Tally, least, pick
from ettc_lmms.scoring.rules import ettc
from ettc_lmms.scoring.votes import ABSENT, ABSTAINED, Floats, Ints, Votes

_REACH = ((5 / 8, 0), (5 / 8, 3 / 8), (1, 5 / 8), (1, 1), (1, 1))
"""For each middle round, the most of their samples that the favourite and the others get to."""
_PRIOR = 5
"""How many samples a member's record over the run counts for, on one question."""
_HOPE = 0.75
"""The others are measured against a favourite that strays this much of what is expected."""


@dataclass(frozen=True)
class Exact:
    """One sample from everyone, five rounds as forecast, and then all that is still in doubt."""

    name: ClassVar[str] = "exact"
    rounds: ClassVar[int] = len(_REACH) + 2

    def wanted(self, turn: int, votes: Votes, planned: Ints) -> Ints:
        """Return how many samples each member should have on each question after this round."""
        if turn == 0:
            return np.minimum(planned, 1)
        race = Race(votes, Tally.of(votes, planned))
        more = race.tally.left
        if turn <= len(_REACH):
            # Where all who may win are done, they tie, and the others' votes decide.
            tied = ~(race.running & (more > 0)).any(1, keepdims=True)
            more = np.where(tied, (more + 1) // 2, _forecast(race, *_REACH[turn - 1]))
        return votes.drawn + np.where(race.settled[:, None], 0, more)

    def answers(self, votes: Votes, planned: Ints) -> Ints:
        """Return the full run's answers. Any outcome gives them, so let the rest abstain."""
        room = int(planned.max()) - votes.choices.shape[-1]
        choices = np.pad(votes.choices, ((0, 0), (0, 0), (0, max(room, 0))), constant_values=ABSENT)
        undrawn = (choices == ABSENT) & (np.arange(choices.shape[-1]) < planned[..., None])
        return ettc(replace(votes, choices=np.where(undrawn, ABSTAINED, choices)))


def _forecast(race: Race, favourite_reach: float, others_reach: float) -> Ints:
    """Ask the likely winner to prove itself, and the others for just enough to rule them out."""
    votes, tally = race.votes, race.tally
    strays = _strays(votes, tally)
    favourite = least(votes, np.where(race.running, _final_entropy(tally, strays), np.inf))
    is_favourite = np.arange(len(votes.members)) == favourite[:, None]
    hoped = pick(_final_entropy(tally, _HOPE * strays), favourite)
    to_beat = np.minimum(hoped[:, None], race.ceiling)
    answer = tally.mark(pick(tally.counts.argmax(-1), favourite))[:, None]
    shares = (tally.counts + answer) / (votes.drawn + 1)[..., None]

    others = _fewest(tally, shares, lambda then: then.lowest(answer) > to_beat)
    rivals = np.where(is_favourite, np.inf, tally.after(others, shares).lowest(answer))
    floor = rivals.min(1, keepdims=True)
    own = _fewest(
        tally, shares, lambda then: (then.highest() < floor) & (then.lowest(answer) == np.inf)
    )
    reach = np.ceil(np.where(is_favourite, favourite_reach, others_reach) * tally.planned)
    more = np.minimum(np.where(is_favourite, own, others), reach.astype(int) - votes.drawn)
    return np.where(race.running, np.maximum(more, 0), 0)


def _strays(votes: Votes, tally: Tally) -> Floats:
    """Guess the share of each member's samples to come that will not give its leading answer.

    It goes by this question's samples, the member's record, and the others' support.
    """
    sure = with_itself(votes) if votes.drawn.max() > 1 else with_others(votes)
    shares = tally.counts / np.maximum(votes.drawn, 1)[..., None]
    backed = steady((shares.mean(1, keepdims=True) * tally.mark(shares.argmax(-1))).sum(-1))
    usual = 0.6 * (1 - sure) + 0.15 * (1 - backed)
    strays: Floats = (votes.drawn - tally.counts.max(-1) + _PRIOR * usual) / (votes.drawn + _PRIOR)
    return strays


def _final_entropy(tally: Tally, strays: Floats) -> Floats:
    """Let half of the strays go to the runner-up, and half scatter."""
    first = tally.mark(tally.counts.argmax(-1))
    second = tally.mark(np.where(first, -1, tally.counts).argmax(-1))
    shares = first * (1 - strays[..., None]) + second * strays[..., None] / 2
    return tally.after(tally.left, shares).entropy()


def _fewest(tally: Tally, shares: Floats | Bools, enough: Callable[[Tally], Bools]) -> Ints:
    """Bisect for the fewest further samples that are enough, or else all that are left."""
    low, high = np.zeros_like(tally.left), tally.left
    while (low < high).any():
        middle = (low + high) // 2
        holds = enough(tally.after(middle, shares))
        low, high = (
            np.where(holds, low, np.minimum(middle + 1, high)),
            np.where(holds, middle, high),
        )
    return high
