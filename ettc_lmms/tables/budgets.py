"""What budgets would have saved on full runs, and what budgeted runs scored and drew."""

import math
from collections.abc import Sequence
from statistics import fmean

from ettc_lmms.analysis.statistics import difference, interval
from ettc_lmms.budgets.adaptive import RISK, Adaptive
from ettc_lmms.budgets.budget import Budget, describe, title
from ettc_lmms.budgets.exact import Exact
from ettc_lmms.budgets.replaying import under
from ettc_lmms.scoring.rules import ettc
from ettc_lmms.tables.main import SHARES, paired, paired_columns
from ettc_lmms.tables.results import BENCHMARK, QUESTIONS, Results, score_column
from ettc_lmms.tables.table import Cell, Column, Table

FULL = "none"
CURVE: Sequence[Budget] = (Exact(), *map(Adaptive, (0.001, 0.01, 0.02, RISK, 0.08, 0.15)))
_BUDGET = Column("budget", "Budget", "text")
_COST = [Column("samples", "Samples", "count"), Column("spent", "Share of samples")]


def budgets(results: Results, tried: Sequence[Budget] = CURVE) -> Table:
    """Each budget replayed on the run, beside the run itself."""
    titles = {FULL: None} | {title(describe(budget)): budget for budget in tried}
    left = {
        (name, e): under(budget, e.votes) if budget else e.votes
        for name, budget in titles.items()
        for _, e in results.benchmarks()
    }
    answers = {(name, e): ettc(votes) for (name, e), votes in left.items()}
    rows: list[list[Cell]] = []
    for group in results.groups:
        tasks = group.experiments
        for name in titles:
            right = [e.votes.right(answers[name, e]).astype(float) for e in tasks]
            samples = sum(int(left[name, e].drawn.sum()) for e in tasks)
            rows.append([
                group.label,
                name,
                samples,
                samples / sum(int(e.votes.drawn.sum()) for e in tasks),
                interval(*right).value,
                fmean((answers[name, e] != answers[FULL, e]).mean() for e in tasks),
                paired(difference(*zip(right, group.of("ettc"), strict=True)))[0],
            ])  # fmt: skip
    columns = [BENCHMARK, _BUDGET, *_COST, score_column("ettc")]
    columns += [Column("changed", "Answers changed"), paired_columns("difference")[0]]
    note = "Each budget is replayed on the samples in the order drawn, as a live run would go."
    return Table("budgets", "Accuracy (%) against cost, by budget", columns, rows, [note])


def budgeted(results: Results) -> Table:
    """All that the runs stopped by a budget support."""
    rows: list[list[Cell]] = []
    for group in results.budgeted:
        tasks = group.experiments
        about = [experiment.header["budget"] for experiment in tasks]
        samples = sum(int(e.votes.drawn.sum()) for e in tasks)
        rows.append([
            group.label,
            "; ".join(dict.fromkeys(map(title, about))),
            group.questions,
            group.score("ettc"),
            samples,
            samples / sum(stop.full for e in tasks for stop in e.votes.stops.values()),
            sum(each.get("tokens") or math.nan for each in about),
            *(group.score(key).value for key in ("abstained", "cut_off")),
        ])  # fmt: skip
    columns = [BENCHMARK, _BUDGET, QUESTIONS, score_column("ettc"), *_COST]
    columns += [Column("tokens", "Tokens", "count"), *SHARES]
    notes = [
        "The exact budget gives the full run's ETTC answers. The adaptive one gives its own, which "
        "differ from those on some questions.",
        "Stopped samples are biased, so voting, the members' scores and the other tables need a "
        "run without a budget. That draws only the samples that the store lacks.",
    ]
    heading = "Accuracy (%) under a budget, with 95% intervals"
    return Table("budgeted", heading, columns, rows, notes)
