"""The numbers behind the paper's figures: samples, dependency and entropy."""

from itertools import pairwise

from ettc_lmms.analysis.breakdowns import ENTROPY_EDGES, by_entropy
from ettc_lmms.analysis.dependency import across, curve, within
from ettc_lmms.analysis.samples import accuracy_by_samples
from ettc_lmms.analysis.statistics import interval
from ettc_lmms.tables.results import BENCHMARK, MEMBER, QUESTIONS, Results, score_column
from ettc_lmms.tables.table import Cell, Column, Table

ACROSS = "across members"
"""Stands for the member where the columns compared are the members' own votes."""

_SAMPLES = Column("samples", "Samples", "count")
_MEASURES = [
    Column("nmi", "NMI", "number"),
    Column("correlation", "Correlation", "number"),
    Column("gain", "Voting gain (points)", "points"),
]


def samples(results: Results) -> Table:
    """Accuracy against the number of samples a member."""
    curves = {e: accuracy_by_samples(e.votes) for _, e in results.benchmarks()}
    columns = [Column(f"vote[{member}]", member) for member in results.members]
    columns += map(score_column, ("voting", "pooled", "ettc"))
    rows: list[list[Cell]] = []
    for group in results.groups:
        tasks = [curves[experiment] for experiment in group.experiments]
        for size in sorted(set(tasks[0]).intersection(*tasks)):
            point = group.with_outcomes([task[size] for task in tasks])
            rows.append([group.label, size, *(point.score(c.key).value for c in columns)])
    note = "Averaged over random subsets of the samples. A member's column is its own vote."
    title = "Accuracy (%) by number of samples"
    return Table("samples", title, [BENCHMARK, _SAMPLES, *columns], rows, [note])


def dependency(results: Results) -> Table:
    """How alike each member's samples are, and how alike the members are."""
    rows: list[list[Cell]] = []
    for group, experiment in results.benchmarks():
        votes = experiment.votes
        rows += ([group.label, name, *within(votes, m)] for m, name in enumerate(votes.members))
        if len(votes.members) > 1:
            rows.append([group.label, ACROSS, *across(votes)])
    return Table("dependency", "Dependency", [BENCHMARK, MEMBER, *_MEASURES], rows)


def dependency_curves(results: Results) -> Table:
    """The same measures against the number of samples."""
    rows: list[list[Cell]] = []
    for group, experiment in results.benchmarks():
        names: dict[int | None, str] = dict(enumerate(experiment.votes.members))
        if len(names) > 1:
            names[None] = ACROSS
        for m, name in names.items():
            points = curve(experiment.votes, m)
            rows += ([group.label, name, size, *found] for size, found in points.items())
    columns = [BENCHMARK, MEMBER, _SAMPLES, *_MEASURES]
    notes = [] if rows else ["The curves need two or more samples a member."]
    return Table("dependency_curves", "Dependency by number of samples", columns, rows, notes)


def entropy(results: Results) -> Table:
    """The accuracy of each member's own vote, by its entropy."""
    labels = ["0", *(f"{low:g} to {high:g}" for low, high in pairwise(ENTROPY_EDGES))]
    rows: list[list[Cell]] = [
        [group.label, member, label, found.size, interval(found)]
        for group, experiment in results.benchmarks()
        for member, bins in by_entropy(experiment.votes).items()
        for label, found in zip(labels, bins, strict=True)
    ]
    columns = [BENCHMARK, MEMBER, Column("entropy", "Entropy", "text"), QUESTIONS]
    title = "Accuracy (%) by entropy, with 95% intervals"
    return Table("entropy", title, [*columns, Column("vote", "Own vote")], rows)
