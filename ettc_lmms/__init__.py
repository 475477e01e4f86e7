"""Voting and ETTC scores for lmms-eval.

Python imports this module at every start-up to register the tasks, so it imports nothing itself:
the public names load on first use.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ettc_lmms.budgets.replaying import replay
    from ettc_lmms.errors import EttcError
    from ettc_lmms.extraction import extract
    from ettc_lmms.runs.reading import read_votes
    from ettc_lmms.scoring.scores import score
    from ettc_lmms.scoring.votes import Votes

__version__ = "0.1.0"
__all__ = ["EttcError", "Votes", "extract", "read_votes", "replay", "score"]

_HOMES = {
    "EttcError": "errors",
    "Votes": "scoring.votes",
    "extract": "extraction",
    "read_votes": "runs.reading",
    "replay": "budgets.replaying",
    "score": "scoring.scores",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value
