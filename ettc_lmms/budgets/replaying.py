"""Run a budget over a finished run, as if its samples were being drawn."""

from dataclasses import replace

import numpy as np

from ettc_lmms.budgets.budget import Budget, choose
from ettc_lmms.errors import EttcError
from ettc_lmms.scoring.rules import ettc, require_full
from ettc_lmms.scoring.scores import score
from ettc_lmms.scoring.votes import ABSENT, Ints, Stop, Ties, Votes


def replay(
    votes: Votes, budget: str = "exact", *, risk: float | None = None, ties: Ties | None = None
) -> dict[str, float]:
    """Return what a run under this budget would have scored and drawn.

    The keys are `ettc`; `samples`, how many it draws in all; `spent`, their share of the run's;
    and `changed`, the share of questions whose answer differs from the run's ETTC answer. Stopped
    samples support no other score. Without labels there is no `ettc`.

    Args:
        votes: A full run's.
        budget: "exact" or "adaptive".
        risk: The adaptive budget's setting.
        ties: Overrides the run's tie rule.
    """
    score(votes, ties=ties, supervised=False)  # checks the arguments
    votes = replace(votes, ties=ties or votes.ties)
    stopped = under(choose(budget, risk), votes)
    samples = int(stopped.drawn.sum())
    return {
        **{key: value for key, value in score(stopped).items() if key == "ettc"},
        "samples": samples,
        "spent": samples / int(votes.drawn.sum()),
        "changed": float((ettc(stopped) != ettc(votes)).mean()),
    }


def under(budget: Budget, votes: Votes) -> Votes:
    """Return the votes that a run under this budget would have left, with its answers."""
    require_full(votes)
    if not votes.drawn.any():
        raise EttcError("there are no samples to replay")
    planned = votes.drawn
    seen = first(votes, np.zeros_like(planned))
    for turn in range(budget.rounds):
        seen = first(votes, budget.wanted(turn, seen, planned))
    stops = map(Stop, budget.answers(seen, planned).tolist(), planned.sum(1).tolist())
    return replace(seen, stops=dict(zip(votes.ids, stops, strict=True)))


def first(votes: Votes, samples: Ints) -> Votes:
    """Keep each member's first samples: `samples` has the shape (questions, members)."""
    kept = np.arange(votes.choices.shape[-1]) < samples[..., None]
    choices = np.where(kept, votes.choices, ABSENT)
    return replace(votes, choices=choices, cut_off=np.full_like(votes.cut_off, np.nan))
