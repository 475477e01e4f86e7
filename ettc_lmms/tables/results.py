"""Experiments scored once, and grouped into the rows of the paper's tables."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ettc_lmms.analysis.statistics import Difference, Interval, best_member, difference, interval
from ettc_lmms.errors import EttcError
from ettc_lmms.runs import Experiment
from ettc_lmms.scoring.rules import require_full
from ettc_lmms.scoring.scores import outcomes
from ettc_lmms.scoring.supervised import Form
from ettc_lmms.scoring.votes import Floats
from ettc_lmms.tables.table import Column

BEST = "best_member"
"""The key of the best single member's own vote, which is chosen in hindsight."""
BENCHMARK = Column("benchmark", "Benchmark", "text")
MEMBER = Column("member", "Member", "text")
QUESTIONS = Column("questions", "Questions", "count")
TITLES = {
    "mean_sample": "Average",
    "voting": "Voting",
    "pooled": "Pooled",
    "ettc": "ETTC",
    BEST: "Best member*",
    "supervised": "Supervised",
    "oracle": "Oracle",
}
HINDSIGHT = (
    "* The best single member's own vote. It is chosen in hindsight, with the gold answers, which "
    "flatters it."
)
_PAPER_ORDER = ("mathvista", "mathvision", "tqa", "scienceqa", "mmstar", "mmmu")
_UNLABELLED = "The labels are withheld, so there is no score. ettc submit writes the predictions."
_STYLES = {"cot": "chain of thought", "direct": "direct", "official": "own prompt"}


@dataclass(frozen=True, eq=False)
class Group:
    """One row: a benchmark, or the unweighted average of several with the same prompt style.

    Attributes:
        outcomes: For each experiment, what `scoring.scores.outcomes` gives.
    """

    label: str
    experiments: Sequence[Experiment]
    outcomes: Sequence[Mapping[str, Floats]]

    @property
    def members(self) -> list[str]:
        """The members that are in all its experiments."""
        first, *others = (experiment.votes.members for experiment in self.experiments)
        return [member for member in first if all(member in other for other in others)]

    @property
    def questions(self) -> int:
        """How many questions it covers."""
        return sum(len(experiment.votes.ids) for experiment in self.experiments)

    @cached_property
    def best(self) -> str | None:
        """The member whose own vote scores highest in this row."""
        return best_member(self.members, *self.outcomes)

    def with_outcomes(self, found: Sequence[Mapping[str, Floats]]) -> "Group":
        """Return the same row, scored another way."""
        return Group(self.label, self.experiments, found)

    def of(self, key: str) -> list[Floats]:
        """Return a score's outcomes for each experiment: all NaN where it has no such score."""
        key = f"vote[{self.best}]" if key == BEST else key
        return [found.get(key, np.full_like(found["ettc"], np.nan)) for found in self.outcomes]

    def score(self, key: str) -> Interval:
        """Return a score with its interval."""
        return interval(*self.of(key))

    def compare(self, key: str, baseline: str) -> Difference:
        """Return one score minus another, paired by question."""
        return difference(*zip(self.of(key), self.of(baseline), strict=True))


@dataclass(frozen=True)
class Results:
    """What every table is made from.

    Attributes:
        groups: For each prompt style, its benchmarks and then, if there are several, their average.
        unlabelled: The tasks that are left out because their labels are withheld.
        budgeted: The runs that a budget stopped, kept apart since they support few tables.
    """

    groups: Sequence[Group]
    supervised: Form = "code"
    unlabelled: Sequence[str] = ()
    budgeted: Sequence[Group] = ()

    @classmethod
    def of(cls, experiments: Sequence[Experiment], supervised: Form = "code") -> "Results":
        """Score each experiment under its own tie rule."""
        unlabelled = [each.task for each in experiments if not each.votes.labelled]
        experiments = sorted((each for each in experiments if each.votes.labelled), key=_place)
        if unlabelled and not experiments:
            raise EttcError(f"{', '.join(unlabelled)}: {_UNLABELLED}")
        full = cls._rows([each for each in experiments if not each.votes.stops], supervised)
        budgeted = cls._rows([each for each in experiments if each.votes.stops], supervised)
        return cls(full, supervised, unlabelled, budgeted)

    @staticmethod
    def _rows(experiments: Sequence[Experiment], supervised: Form) -> list[Group]:
        styles = list(dict.fromkeys(experiment.style for experiment in experiments))
        groups = []
        for style in styles:
            alike = [experiment for experiment in experiments if experiment.style == style]
            found = [outcomes(each.votes, supervised=supervised) for each in alike]
            marked = style in _STYLES and styles != ["cot"]
            suffix = f" ({_STYLES[str(style)]})" if marked else ""
            titles = Counter(each.title for each in alike)
            for each, scored in zip(alike, found, strict=True):
                title = each.title if titles[each.title] == 1 else each.task
                groups.append(Group(title + suffix, [each], [scored]))
            if len(alike) > 1:
                groups.append(Group("Average" + suffix, alike, found))
        return groups

    @property
    def members(self) -> list[str]:
        """The members of any experiment."""
        return list(dict.fromkeys(member for group in self.groups for member in group.members))

    def benchmarks(self, budgeted_too: bool = False) -> Iterator[tuple[Group, Experiment]]:
        """Yield the rows that are no averages, each with its experiment."""
        groups = [*self.groups, *(self.budgeted if budgeted_too else ())]
        return ((g, g.experiments[0]) for g in groups if len(g.experiments) == 1)

    def require_full(self) -> None:
        """Refuse if every run is a budgeted one."""
        if not self.groups:
            require_full(self.budgeted[0].experiments[0].votes)

    def notes(self) -> list[str]:
        """Return what the user must be told: limited runs, and how runs were joined."""
        labels: dict[str, list[str]] = {}
        for group, experiment in self.benchmarks(budgeted_too=True):
            limited = [f"This is a {experiment.scope}."] if experiment.limited else []
            for note in (*limited, *experiment.notes):
                labels.setdefault(note, []).append(group.label)
        for group in self.groups:
            if len({frozenset(each.votes.members) for each in group.experiments}) > 1:
                labels.setdefault("Its benchmarks have different members.", []).append(group.label)
        if self.unlabelled:
            labels[_UNLABELLED] = list(self.unlabelled)
        return [f"{', '.join(each)}: {note}" for note, each in labels.items()]


def score_column(key: str) -> Column:
    """Return the column of a score."""
    return Column(key, TITLES.get(key, key))


def _place(experiment: Experiment) -> tuple[bool, int]:
    """Chain of thought comes first, and the paper's benchmarks in its order."""
    order = [*_PAPER_ORDER, experiment.benchmark]
    return experiment.style != "cot", order.index(experiment.benchmark)
