"""Scores by category, by subset of members, by way of picking a response, and by prompt."""

from collections.abc import Mapping

from ettc_lmms.analysis.breakdowns import by_category, by_members, by_prompt, subset_sizes
from ettc_lmms.analysis.features import best_of_n as picked
from ettc_lmms.analysis.statistics import difference, interval
from ettc_lmms.scoring.votes import Floats
from ettc_lmms.tables.main import paired, paired_columns
from ettc_lmms.tables.results import (
    BENCHMARK,
    BEST,
    HINDSIGHT,
    MEMBER,
    QUESTIONS,
    TITLES,
    Results,
    score_column,
)
from ettc_lmms.tables.table import Cell, Column, Table

_PICKS = {"pivot_words": "Pivot words", "length": "Length", "feature_all": "Feature-All"}


def categories(results: Results) -> Table:
    """The rules within each of a benchmark's own categories."""
    rows: list[list[Cell]] = []
    for group, experiment in results.benchmarks():
        found = {key: group.of(key)[0] for key in TITLES}
        for grouping, labels in experiment.categories.items():
            for label, part in by_category(found, [each or None for each in labels]).items():
                scores = (interval(values).value for values in part.values())
                rows.append([group.label, grouping, label, part["ettc"].size, *scores])
    names = [Column("grouping", "Grouping", "text"), Column("category", "Category", "text")]
    columns = [BENCHMARK, *names, QUESTIONS, *map(score_column, TITLES)]
    notes = [f"{HINDSIGHT} It is the whole benchmark's."] if rows else ["There are no categories."]
    return Table("categories", "Accuracy (%) by category", columns, rows, notes)


def subsets(results: Results) -> Table:
    """The rules for every pair, triple and so on of the members."""
    keys = ["mean_sample", "voting", "pooled", "ettc", BEST, "oracle"]
    scored = {e: dict(by_members(e.votes)) for _, e in results.benchmarks()}
    rows: list[list[Cell]] = []
    for group in results.groups:
        tasks = [{frozenset(s): found for s, found in scored[e].items()} for e in group.experiments]
        for subset in scored[group.experiments[0]]:
            if all(frozenset(subset) in task for task in tasks):
                found = [task[frozenset(subset)] for task in tasks]
                part = group.with_outcomes(found)
                scores = (part.score(key).value for key in keys)
                rows.append([group.label, " + ".join(subset), len(subset), *scores])
    names = [Column("members", "Members", "text"), Column("size", "Size", "count")]
    notes = [HINDSIGHT] if rows else ["Subsets need two or more members."]
    counts = {len(experiment.votes.members) for experiment in scored}
    if any(len(subset_sizes(count)) < count - 1 for count in counts):
        notes.append("There are too many subsets to list all sizes; narrow them with --members.")
    columns = [BENCHMARK, *names, *map(score_column, keys)]
    return Table("subsets", "Accuracy (%) by subset of members", columns, rows, notes)


def best_of_n(results: Results) -> Table:
    """Picking one of a member's responses by its text, beside that member's vote."""
    scored = {e: picked(e.votes, e.picks) for _, e in results.benchmarks() if e.picks is not None}
    rows: list[list[Cell]] = []
    for group in results.groups:
        for member in group.members if all(e in scored for e in group.experiments) else ():
            tasks = [(scored[e], e.votes.members.index(member)) for e in group.experiments]
            picks = (interval(*(found[rule][:, m] for found, m in tasks)).value for rule in _PICKS)
            sample, vote = (group.score(f"{kind}[{member}]").value for kind in ("sample", "vote"))
            rows.append([group.label, member, sample, *picks, vote])
    titles = {"sample": "One sample", **_PICKS, "vote": "Own vote"}
    columns = [BENCHMARK, MEMBER, *map(Column, titles, titles.values())]
    notes = [] if rows else ["Feature best-of-N needs chain-of-thought responses."]
    return Table("best_of_n", "Accuracy (%) of feature best-of-N", columns, rows, notes)


def prompts(results: Results) -> Table:
    """Chain of thought against direct, on the questions and members that both have."""
    direct = {e.benchmark: e for _, e in results.benchmarks() if e.style == "direct"}
    pairs: list[tuple[str, list[Mapping[str, tuple[Floats, Floats]]]]] = []
    for _, thought in results.benchmarks():
        twin = direct.get(thought.benchmark) if thought.style == "cot" else None
        if twin and (found := by_prompt(thought.votes, twin.votes)):
            pairs.append((thought.title, [found]))
    if len(pairs) > 1:
        pairs.append(("Average", [tasks[0] for _, tasks in pairs]))
    keys = [f"{kind}[{member}]" for member in results.members for kind in ("sample", "vote")]
    rows: list[list[Cell]] = []
    for label, tasks in pairs:
        for key in (*keys, "mean_sample", "voting", "pooled", "ettc"):
            if all(key in task for task in tasks):
                both = [task[key] for task in tasks]
                scores = (interval(*(pair[side] for pair in both)).value for side in (1, 0))
                count = sum(pair[0].size for pair in both)
                test = paired(difference(*both))
                rows.append([label, score_column(key).title, count, *scores, *test])
    columns = [BENCHMARK, Column("score", "Score", "text"), QUESTIONS, Column("direct", "Direct")]
    columns += [Column("cot", "Chain of thought"), *paired_columns("cot_vs_direct")]
    notes = [] if rows else ["This needs both prompts on the same questions and members."]
    return Table("prompts", "Accuracy (%) by prompt", columns, rows, notes)
