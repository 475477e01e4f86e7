"""The contract that live runs and replays share, and the budgets by name."""

from collections.abc import Mapping
from typing import Any, ClassVar, Protocol

from ettc_lmms.budgets.adaptive import Adaptive
from ettc_lmms.budgets.exact import Exact
from ettc_lmms.errors import EttcError
from ettc_lmms.scoring.votes import Ints, Votes


class Budget(Protocol):
    """A pure function of one task's votes so far. It never reads their gold answers.

    `planned`, of shape (questions, members), holds the sample counts of the full run. A member
    is loaded at most once a round.
    """

    name: ClassVar[str]
    rounds: ClassVar[int]

    def wanted(self, turn: int, votes: Votes, planned: Ints) -> Ints:
        """Return how many samples each member should have on each question after round `turn`."""

    def answers(self, votes: Votes, planned: Ints) -> Ints:
        """Answer every question, once the rounds are over."""


def choose(name: Any, risk: Any = None) -> Budget:
    """Return the budget that a user named."""
    if name in (None, "none", Exact.name) and risk is not None:
        raise EttcError("risk is a setting of budget=adaptive only")
    if name not in (Exact.name, Adaptive.name):
        raise EttcError(f"budget must be exact or adaptive, not {name!r}")
    if risk is None:
        return Exact() if name == Exact.name else Adaptive()
    if not isinstance(risk, int | float) or not 0 < risk < 0.5:
        raise EttcError(f"risk must be a number above 0 and below 0.5, such as 0.05, not {risk!r}")
    return Adaptive(float(risk))


def describe(budget: Budget) -> dict[str, Any]:
    """Return a budget's name and setting, as `choose` takes them and results record them."""
    return {"name": budget.name, **vars(budget)}


def title(about: Mapping[str, Any]) -> str:
    """Word what `describe` returned."""
    return str(about["name"]) + (f", risk {about['risk']}" if "risk" in about else "")
