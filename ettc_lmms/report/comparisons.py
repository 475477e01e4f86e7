"""Figures that compare rules, members and ways of picking a response."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ettc_lmms.analysis.breakdowns import without
from ettc_lmms.analysis.statistics import difference
from ettc_lmms.report.drawing import (
    ACCURACY,
    GREY,
    INK,
    RULE_COLOURS,
    Drawing,
    add_legend,
    label,
    panels,
)
from ettc_lmms.report.series import column, file_stem, split
from ettc_lmms.report.verdict import contenders, is_alone
from ettc_lmms.tables.results import BEST, TITLES, Group, Results
from ettc_lmms.tables.table import Table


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
    left.set(yticks=range(len(keys)), yticklabels=map(names.get, keys), xlabel=ACCURACY)
    left.set_ylim(len(keys) - 0.5, -0.8)
    right.set_xlabel(f"Difference from {names[baseline].lower()} (points)")
    caption = (
        "Bars are 95% intervals. Those on the right are paired by question, so judge differences "
        "by them, not by the overlap on the left. Each stands alone, with no correction."
    )
    return Drawing.of(figure, file_stem("scores", group, results), group.label, caption)


def worth(results: Results) -> Iterator[Drawing]:
    """What each member adds to the others, under ETTC and under voting."""
    for group in results.groups:
        if not group.members or any(len(e.votes.members) < 2 for e in group.experiments):
            continue
        names = [label(member) for member in group.members]
        figure, panes = panels(2, 0.8 + 0.36 * len(names), sharex=True, sharey=True)
        others = [[without(e.votes, m) for e in group.experiments] for m in group.members]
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
        yield Drawing.of(figure, file_stem("members", group, results), group.label, caption)


def best_of_n(table: Table, results: Results) -> Iterator[Drawing]:
    """What each way of using one member's samples gains over a single sample."""
    groups = split(table.records(), "benchmark")
    if not groups:
        return
    figure, (axes,) = panels(1, 2.8)
    methods = [c for c in table.columns if c.kind == "percent" and c.key != "sample"]
    colours = ("#c3cad4", GREY, "#4a5565", RULE_COLOURS["voting"])
    entries = []
    for i, (method, colour) in enumerate(zip(methods, colours, strict=True)):
        gains = [(column(g, method.key) - column(g, "sample")).mean() for g in groups.values()]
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
