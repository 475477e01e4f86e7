"""The paper's figures, drawn from the rows of the tables that `ettc score` prints."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from ettc_lmms.analysis.breakdowns import without
from ettc_lmms.analysis.statistics import difference
from ettc_lmms.report.drawing import (
    GREY,
    INK,
    MARKERS,
    RULE_COLOURS,
    Drawing,
    add_legend,
    label,
    member_look,
    panels,
)
from ettc_lmms.report.verdict import contenders, is_alone
from ettc_lmms.tables.budgets import FULL
from ettc_lmms.tables.curves import ACROSS
from ettc_lmms.tables.results import BEST, TITLES, Group, Results
from ettc_lmms.tables.table import Table

Row = Mapping[str, Any]

_ACCURACY, _GAIN = "Accuracy (%)", "Voting gain (points)"
_MEASURES = {"nmi": "NMI of answers", "correlation": "Correlation of correctness"}
_BUDGETS: dict[str, tuple[str, dict[str, Any]]] = {
    FULL: ("All samples", {"marker": "s", "ls": "", "color": INK}),
    "exact": ("Exact", {"marker": "D", "ls": "", "color": RULE_COLOURS["pooled"]}),
    "adaptive": ("Adaptive, by risk", {"marker": "o", "color": RULE_COLOURS["ettc"]}),
}


def scores(group: Group, results: Results) -> Drawing:
    """Each rule's score, and its paired difference from the baseline."""
    alone = is_alone(group)
    baseline = "mean_sample" if alone else "voting"
    keys = ["voting"] if alone else [*contenders(group), *([BEST] if group.best else [])]
    keys += ["mean_sample"] if alone else ["mean_sample", "oracle"]
    names = TITLES | {"mean_sample": "Single sample", BEST: "Best member (hindsight)"}
    names["oracle"] = "Oracle (any member)"
    figure, (left, right) = panels(2, 0.7 + 0.27 * len(keys), sharey=True)
    for y, key in enumerate(keys):
        colour = RULE_COLOURS.get(key, INK if key in (BEST, "supervised") else GREY)
        _span(left, y, group.score(key), colour, ".1f")
        if key != baseline:
            _span(right, y, group.compare(key, baseline)[:3], colour, "+z.1f")
    right.axvline(0, color=RULE_COLOURS.get(baseline, GREY), linewidth=0.9, linestyle="--")
    left.set(yticks=range(len(keys)), yticklabels=map(names.get, keys), xlabel=_ACCURACY)
    left.set_ylim(len(keys) - 0.5, -0.8)
    right.set_xlabel(f"Difference from {names[baseline].lower()} (points)")
    caption = (
        "Bars are 95% intervals. Those on the right are paired by question, so judge differences "
        "by them, not by the overlap on the left. Each stands alone, with no correction."
    )
    return Drawing.of(figure, _name("scores", group, results), group.label, caption)


def worth(results: Results) -> Iterator[Drawing]:
    """What each member adds to the others, under ETTC and under voting."""
    for group in results.groups:
        if not group.members or any(len(e.votes.members) < 2 for e in group.experiments):
            continue
        names = [label(member) for member in group.members]
        figure, panes = panels(2, 0.8 + 0.36 * len(names), sharex=True, sharey=True)
        others = [[without(e.votes, m, e.ties) for e in group.experiments] for m in group.members]
        for axes, rule in zip(panes, ("ettc", "voting"), strict=True):
            for y, tasks in enumerate(others):
                added = difference(*zip(group.of(rule), (t[rule] for t in tasks), strict=True))
                _span(axes, y, added[:3], RULE_COLOURS[rule], "+z.1f")
            axes.axvline(0, color=GREY, linewidth=0.9, linestyle="--")
            axes.set_xlabel(f"Points added to {TITLES[rule]}")
        panes[0].set(yticks=range(len(names)), yticklabels=names, ylim=(len(names) - 0.5, -0.8))
        caption = (
            "The whole ensemble's score, less its score without that member, with paired 95% "
            "intervals. Left of zero, the others do better without it."
        )
        yield Drawing.of(figure, _name("members", group, results), group.label, caption)


def samples(table: Table, results: Results) -> Iterator[Drawing]:
    """Accuracy against the number of samples."""
    for group, rows in _by_group(table, results):
        if len(rows) < 2:
            continue
        figure, (axes,) = panels(1, 3)
        sizes, entries = _column(rows, "samples"), []
        for rule, colour in () if is_alone(group) else RULE_COLOURS.items():
            lines = axes.plot(sizes, 100 * _column(rows, rule), color=colour, lw=2.2, zorder=3)
            entries.append((lines[0], TITLES[rule]))
        for member in group.members:
            accuracy = 100 * _column(rows, f"vote[{member}]")
            lines = axes.plot(sizes, accuracy, ls=":", **_look(member, results))
            entries.append((lines[0], member))
        _samples_axis(axes, sizes).set_ylabel(_ACCURACY)
        add_legend(figure, entries)
        caption = (
            "Each point is a mean over random subsets of the samples drawn. Dotted lines are the "
            "members' own votes. Where a line has levelled off, more samples bought little."
        )
        yield Drawing.of(figure, _name("samples", group, results), group.label, caption)


def budgets(table: Table, results: Results) -> Iterator[Drawing]:
    """Accuracy against cost, under each budget."""
    for group, rows in _by_group(table, results):
        figure, (axes,) = panels(1, 3)
        kinds = _split([{**row, "kind": row["budget"].partition(",")[0]} for row in rows], "kind")
        entries = []
        for kind, (name, look) in _BUDGETS.items():
            points = (100 * _column(kinds[kind], key) for key in ("spent", "ettc"))
            entries.append((axes.plot(*points, ms=6, **look)[0], name))
        axes.axhline(100 * group.score("ettc").value, color=GREY, lw=0.9, ls="--")
        axes.set(xscale="log", xlabel="Samples drawn (% of this run's)", ylabel=_ACCURACY)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_locator(NullLocator())
        add_legend(figure, entries)
        caption = (
            "Each budget replayed on this run. The exact one never changes an answer. For the "
            "adaptive one, judge a rise or fall by the paired intervals in the table."
        )
        yield Drawing.of(figure, _name("budgets", group, results), group.label, caption)


def dependency_curves(table: Table, results: Results) -> Iterator[Drawing]:
    """NMI, correlation and voting gain against the number of samples."""
    for group, rows in _by_group(table, results):
        figure, panes = panels(3, 2.6)
        entries = []
        for member, own in _split(rows, "member").items():
            curves = [*(_column(own, key) for key in _MEASURES), 100 * _column(own, "gain")]
            for axes, values in zip(panes, curves, strict=True):
                lines = axes.plot(_column(own, "samples"), values, **_look(member, results))
            entries.append((lines[0], member))
        for axes, title in zip(panes, [*_MEASURES.values(), _GAIN], strict=True):
            _samples_axis(axes, _column(rows, "samples")).set_title(title)
            _say_if_empty(axes)
        add_legend(figure, entries)
        caption = (
            "From the first samples drawn. A member's line compares its samples with each other; "
            "the line across members compares their own votes. Undefined points are left out."
        )
        yield Drawing.of(figure, _name("dependency", group, results), group.label, caption)


def gain(table: Table, results: Results) -> Iterator[Drawing]:
    """Voting gain against dependency, one point a member and benchmark."""
    rows = [row for row in table.records() if row["member"] != ACROSS]
    if all(row[key] is None for row in rows for key in _MEASURES):
        return
    figure, panes = panels(2, 2.9)
    shapes = {name: MARKERS[i % len(MARKERS)] for i, name in enumerate(_split(rows, "benchmark"))}
    several = len(shapes) > 1
    for axes, (key, title) in zip(panes, _MEASURES.items(), strict=True):
        for row in rows:
            look = _look(str(row["member"]), results)
            look |= {"marker": shapes[str(row["benchmark"])]} if several else {}
            axes.plot(_column([row], key), 100 * _column([row], "gain"), ms=6, **look)
        _say_if_empty(axes)
        axes.set(xlabel=title, ylabel=_GAIN)
    dot: dict[str, Any] = {"marker": "o"} if several else {}
    looks = [(_look(member, results) | dot, member) for member in results.members]
    looks += [({"marker": m, "color": INK, "mfc": "none"}, n) for n, m in shapes.items() if several]
    add_legend(figure, [(Line2D([], [], ls="", ms=6, **look), name) for look, name in looks])
    caption = (
        "One point for each member and benchmark. The paper predicts a fall from left to right: "
        "the more alike the samples, the less a vote adds."
    )
    yield Drawing.of(figure, "gain", "Voting gain against dependency", caption)


def entropy(table: Table, results: Results) -> Iterator[Drawing]:
    """The accuracy of each member's vote, by its entropy."""
    for group, rows in _by_group(table, results):
        figure, (axes,) = panels(1, 2.9)
        members, entries = _split(rows, "member"), []
        for m, (member, own) in enumerate(members.items()):
            value, low, high = (100 * _column(own, f"vote{end}") for end in ("", "_low", "_high"))
            places = np.arange(len(own)) + 0.4 * ((m + 0.5) / len(members) - 0.5)
            look = _look(member, results)
            axes.vlines(places, low, high, color=look["color"], lw=1, alpha=0.55)
            entries.append((axes.plot(places, value, ms=4.5, **look)[0], member))
        axes.set_xticks(range(len(own)), [row["entropy"] for row in own])
        axes.set(xlabel="Normalised entropy", ylabel=_ACCURACY, xlim=(-0.5, len(own) - 0.5))
        axes.set_ylim(-4, 104)
        add_legend(figure, entries)
        caption = (
            "Each member's own vote, with 95% intervals. ETTC assumes that these lines fall, and "
            "that they lie close together: equal entropy should mean equal accuracy."
        )
        yield Drawing.of(figure, _name("entropy", group, results), group.label, caption)


def best_of_n(table: Table, results: Results) -> Iterator[Drawing]:
    """What each way of using one member's samples gains over a single sample."""
    groups = _split(table.records(), "benchmark")
    if not groups:
        return
    figure, (axes,) = panels(1, 2.8)
    methods = [c for c in table.columns if c.kind == "percent" and c.key != "sample"]
    colours = ("#c3cad4", GREY, "#4a5565", RULE_COLOURS["voting"])
    entries = []
    for i, (method, colour) in enumerate(zip(methods, colours, strict=True)):
        gains = [(_column(g, method.key) - _column(g, "sample")).mean() for g in groups.values()]
        places = np.arange(len(groups)) + 0.2 * (i - 1.5)
        bars = axes.bar(places, 100 * np.array(gains), 0.18, color=colour)
        axes.bar_label(bars, fmt="{:+z.1f}", fontsize=7, padding=1)
        entries.append((bars, method.title))
    axes.axhline(0, color=INK, linewidth=0.8)
    axes.set_xticks(range(len(groups)), [label(name, 18) for name in groups])
    spare = max(0.5, 2 - len(groups) / 2)  # keeps a few bars from growing wide
    axes.set(ylabel="Gain over a single sample (points)", xlim=(-spare, len(groups) - 1 + spare))
    axes.use_sticky_edges = False
    axes.margins(y=0.12)
    axes.grid(False, axis="x")
    add_legend(figure, entries)
    caption = "The mean over members. Feature best-of-N picks one response by its text alone."
    yield Drawing.of(figure, "best-of-n", "Feature best-of-N against voting", caption)


def _span(axes: Axes, y: int, found: Sequence[float], colour: str, spec: str) -> None:
    value, low, high = (100 * each for each in found)
    if not math.isnan(value):
        axes.plot([low, high], [y, y], color=colour, linewidth=1.8)
        axes.plot(value, y, "o", color=colour, markersize=5.5, zorder=4)
        above: dict[str, Any] = {"xytext": (0, 4.5), "textcoords": "offset points", "ha": "center"}
        backing = {"facecolor": "white", "edgecolor": "none", "pad": 0}
        axes.annotate(format(value, spec), (value, y), fontsize=7.5, bbox=backing, **above)
    axes.grid(False, axis="y")
    axes.tick_params(left=False)


def _samples_axis(axes: Axes, sizes: Any) -> Axes:
    axes.set_xlabel("Samples a member")
    if sizes.max() > 32:
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:.0f}")
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 4], min_n_ticks=1))
    return axes


def _say_if_empty(axes: Axes) -> None:
    if all(np.isnan(line.get_xydata()).any(1).all() for line in axes.lines):
        axes.text(0.5, 0.5, "undefined", transform=axes.transAxes, ha="center", color=GREY)
        axes.tick_params(labelbottom=False, labelleft=False)
        axes.grid(False)


def _look(member: str, results: Results) -> dict[str, Any]:
    if member not in results.members:  # the row across members
        return {"color": INK, "linestyle": "--", "marker": "."}
    return member_look(results.members.index(member))


def _column(rows: Sequence[Row], key: str) -> Any:
    return np.array([row[key] for row in rows], float)  # None becomes NaN


def _split(rows: Sequence[Row], key: str) -> dict[str, list[Row]]:
    parts: dict[str, list[Row]] = {}
    for row in rows:
        parts.setdefault(row[key], []).append(row)
    return parts


def _by_group(table: Table, results: Results) -> Iterator[tuple[Group, list[Row]]]:
    rows = _split(table.records(), "benchmark")
    return ((group, rows[group.label]) for group in results.groups if group.label in rows)


def _name(kind: str, group: Group, results: Results) -> str:
    """Name a figure's files. The row's number keeps apart labels that reduce to the same slug."""
    slug = "-".join(re.findall("[a-z0-9]+", group.label.lower()))[:60]
    return f"{kind}-{results.groups.index(group) + 1}-{slug}".rstrip("-")
