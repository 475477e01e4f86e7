"""A budget's rounds in a live run: from sheets to votes, and from its decisions back to sheets."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ettc_lmms.budgets.budget import Budget, describe
from ettc_lmms.errors import EttcError
from ettc_lmms.runs.record import Replies
from ettc_lmms.sampling.sheet import Poll, Sheet
from ettc_lmms.scoring.votes import ABSTAINED, Ballot, Ints, Ties, Votes, distinct


class _Standing(NamedTuple):
    """One question so far, as ranks tell each other."""

    task: str
    ties: Ties
    samples: int
    ballot: Ballot


class Rounds:
    """Every rank decides on all ranks' votes, and for each task apart, just as a replay does.

    Args:
        gather: Returns the given list joined with every other rank's.
    """

    def __init__(
        self,
        budget: Budget,
        sheets: Iterable[Sheet],
        members: Sequence[str],
        gather: Callable[[list[Any]], list[Any]],
    ) -> None:
        self._budget, self._members, self._gather = budget, members, gather
        self._polls = {sheet: _poll(sheet) for sheet in sheets}
        self._votes: dict[Sheet, dict[str, list[int | None]]] = {
            sheet: {member: [] for member in members} for sheet in self._polls
        }

    def __iter__(self) -> Iterator[tuple[str, list[dict[Sheet, int]]]]:
        """Yield each round's title and, a member, how many samples each sheet must then get.

        After the last, write the budget's answer on every sheet.
        """
        for turn in range(self._budget.rounds):
            found = self._decide(partial(self._budget.wanted, turn))
            wanted = [{s: row[m] for s, row in found.items()} for m in range(len(self._members))]
            yield f"round {turn + 1} of {self._budget.rounds}", wanted
        for sheet, answer in self._decide(self._budget.answers).items():
            options = [option.strip() for option in self._polls[sheet].options]
            index = None if answer == ABSTAINED else options.index(distinct(options)[answer])
            full = sheet.samples * len(self._members)
            sheet.budget = {**describe(self._budget), "full": full, "answer": index}

    def _decide(self, policy: Callable[[Votes, Ints], Ints]) -> dict[Sheet, Any]:
        tasks: dict[str, list[_Standing]] = {}
        for standing in self._gather(list(self._standings())):
            tasks.setdefault(standing.task, []).append(standing)
        found = {}
        for task, standings in tasks.items():
            votes = Votes.collect(each.ballot for each in standings)
            votes = replace(votes, ties=standings[0].ties)
            planned = np.array([[each.samples] * len(self._members) for each in standings])
            decided = policy(votes, planned).tolist()
            found[task] = dict(zip(votes.ids, decided, strict=True))
        return {sheet: found[poll.task][poll.id] for sheet, poll in self._polls.items()}

    def _standings(self) -> Iterator[_Standing]:
        for sheet, poll in self._polls.items():
            votes = self._votes[sheet]
            for member, entry in sheet.entries.items():
                if fresh := entry.samples[len(votes[member]) :]:
                    votes[member] += Replies.read(fresh, poll.options, poll.lettered).votes
            ballot = Ballot.multiple_choice(poll.id, poll.options, None, votes)
            yield _Standing(poll.task, poll.ties, sheet.samples, ballot)


def _poll(sheet: Sheet) -> Poll:
    if sheet.poll is None:
        raise EttcError(
            f"budget= cannot be used on {sheet.label}: it works on multiple-choice ETTC tasks, "
            "not on leaderboard splits, open questions or stock tasks. Run that task without it"
        )
    return sheet.poll
