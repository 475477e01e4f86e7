"""The paper's main table, and what a reader needs to trust it."""

from ettc_lmms.analysis.statistics import Difference, Interval, interval
from ettc_lmms.errors import EttcError
from ettc_lmms.scoring.scores import LOWER_IS_BETTER, outcomes
from ettc_lmms.tables.results import (
    BENCHMARK,
    BEST,
    HINDSIGHT,
    MEMBER,
    QUESTIONS,
    TITLES,
    Group,
    Results,
    score_column,
)
from ettc_lmms.tables.table import Cell, Column, Table

SHARES = [Column("abstained", "Abstained"), Column("cut_off", "Cut off")]


def accuracy(results: Results) -> Table:
    """Benchmarks as rows; each member's sample accuracy, their average, then the rules."""
    columns = [Column(f"sample[{member}]", member) for member in results.members]
    columns += map(score_column, TITLES)
    rows: list[list[Cell]] = [
        [g.label, *(g.score(column.key).value for column in columns)] for g in results.groups
    ]
    notes = ["A member's column is the accuracy of its single samples.", _who_is_best(results)]
    if any(len(group.experiments) > 1 for group in results.groups):
        notes.append("The Average row weighs each benchmark the same, and has one best member.")
    if results.supervised == "paper":
        notes.append("Supervised ETTC has the form in the paper's text.")
    return Table("accuracy", "Accuracy (%)", [BENCHMARK, *columns], rows, notes)


def intervals(results: Results) -> Table:
    """The rules' scores with their intervals."""
    rows: list[list[Cell]] = [[group.label, *map(group.score, TITLES)] for group in results.groups]
    columns = [BENCHMARK, *map(score_column, TITLES)]
    return Table("intervals", "Accuracy (%) with 95% intervals", columns, rows, [HINDSIGHT])


def comparison(results: Results, key: str = "ettc", baseline: str = "voting") -> Table:
    """The paired test between any two scores."""
    known = dict.fromkeys([*TITLES, *(k for g in results.groups for k in g.outcomes[0])])
    known = {name: None for name in known if name not in LOWER_IS_BETTER}
    for name in (key, baseline):
        if name not in known:
            raise EttcError(f"there is no score {name!r} to compare, only {', '.join(known)}")
    pair = f"{key}_vs_{baseline}"
    rows = [[group.label, *paired(group.compare(key, baseline))] for group in results.groups]
    title = f"{score_column(key).title} against {score_column(baseline).title}, paired by question"
    notes = [HINDSIGHT] if BEST in (key, baseline) else []
    return Table(pair, title, [BENCHMARK, *paired_columns(pair)], rows, notes)


def coverage(results: Results) -> Table:
    """What was scored, and the shares of samples that gave no vote or met the token limit."""
    columns = [BENCHMARK, QUESTIONS, Column("samples", "Samples", "text"), *SHARES]
    columns += [Column("ties", "Ties", "text"), Column("scope", "Scope", "text")]
    rows: list[list[Cell]] = []
    for group in results.groups:
        fewest = min(int(each.votes.drawn.min()) for each in group.experiments)
        most = max(int(each.votes.drawn.max()) for each in group.experiments)
        rows.append([
            group.label,
            group.questions,
            str(most) if fewest == most else f"{fewest} to {most}",
            *(group.score(column.key).value for column in SHARES),
            ", ".join(sorted({each.ties for each in group.experiments})),
            _scope(group),
        ])  # fmt: skip
    note = "Samples are a member and question. Abstained and cut off are percentages of them."
    return Table("coverage", "What was scored", columns, rows, [note])


def members(results: Results) -> Table:
    """Each member's sample accuracy and own vote, and how often it abstained or was cut off."""
    rows: list[list[Cell]] = []
    for group in results.groups:
        for member in group.members:
            alone = [
                outcomes(e.votes.of_members([e.votes.members.index(member)]), supervised=False)
                for e in group.experiments
            ]
            shares = (interval(*(found[c.key] for found in alone)).value for c in SHARES)
            scores = (group.score(f"{kind}[{member}]") for kind in ("sample", "vote"))
            rows.append([group.label, member, *scores, *shares])
    columns = [BENCHMARK, MEMBER, Column("sample", "One sample"), Column("vote", "Own vote")]
    return Table("members", "Members (%) with 95% intervals", [*columns, *SHARES], rows)


def paired(found: Difference) -> list[Cell]:
    """Return the cells of `paired_columns`."""
    return [Interval(found.value, found.low, found.high), found.p, found.wins, found.losses]


def paired_columns(key: str) -> list[Column]:
    """Return the columns of a paired test."""
    return [
        Column(key, "Difference (points, 95% interval)", "points"),
        Column(f"{key}_p", "p", "p"),
        Column(f"{key}_wins", "Questions won", "count"),
        Column(f"{key}_losses", "Questions lost", "count"),
    ]


def _who_is_best(results: Results) -> str:
    labels: dict[str, list[str]] = {}
    for group in results.groups:
        if group.best:
            labels.setdefault(group.best, []).append(group.label)
    named = (b if len(labels) == 1 else f"{b} for {', '.join(each)}" for b, each in labels.items())
    return f"{HINDSIGHT} It is {'; '.join(named)}."


def _scope(group: Group) -> str:
    first, *others = group.experiments
    if not others:
        return first.scope
    limited = ", with limited runs" if any(each.limited for each in group.experiments) else ""
    return f"unweighted mean of {len(group.experiments)} benchmarks{limited}"
