"""Figures of the tables that follow a score over samples, cost, dependency or entropy."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from ettc_lmms.report.drawing import (
    ACCURACY,
    GREY,
    INK,
    MARKERS,
    RULE_COLOURS,
    Drawing,
    add_legend,
    member_look,
    panels,
)
from ettc_lmms.report.series import by_group, column, file_stem, split
from ettc_lmms.report.verdict import is_alone
from ettc_lmms.tables.budgets import FULL
from ettc_lmms.tables.curves import ACROSS
from ettc_lmms.tables.results import TITLES, Results
from ettc_lmms.tables.table import Table

_GAIN = "Voting gain (points)"
_MEASURES = {"nmi": "NMI of answers", "correlation": "Correlation of correctness"}
_BUDGETS: dict[str, tuple[str, dict[str, Any]]] = {
    FULL: ("All samples", {"marker": "s", "ls": "", "color": INK}),
    "exact": ("Exact", {"marker": "D", "ls": "", "color": RULE_COLOURS["pooled"]}),
    "adaptive": ("Adaptive, by risk", {"marker": "o", "color": RULE_COLOURS["ettc"]}),
}


def samples(table: Table, results: Results) -> Iterator[Drawing]:
    """Accuracy against the number of samples."""
    for group, rows in by_group(table, results):
        if len(rows) < 2:
            continue
        figure, (axes,) = panels(1, 3)
        sizes, entries = column(rows, "samples"), []
        for rule, colour in () if is_alone(group) else RULE_COLOURS.items():
            lines = axes.plot(sizes, 100 * column(rows, rule), color=colour, lw=2.2, zorder=3)
            entries.append((lines[0], TITLES[rule]))
        for member in group.members:
            accuracy = 100 * column(rows, f"vote[{member}]")
            lines = axes.plot(sizes, accuracy, ls=":", **_look(member, results))
            entries.append((lines[0], member))
        _samples_axis(axes, sizes).set_ylabel(ACCURACY)
        add_legend(figure, entries)
        caption = (
            "Each point is a mean over random subsets of the samples drawn. Dotted lines are the "
            "members' own votes. Where a line has levelled off, more samples bought little."
        )
        yield Drawing.of(figure, file_stem("samples", group, results), group.label, caption)


def budgets(table: Table, results: Results) -> Iterator[Drawing]:
    """Accuracy against cost, under each budget."""
    for group, rows in by_group(table, results):
        figure, (axes,) = panels(1, 3)
        kinds = split([{**row, "kind": row["budget"].partition(",")[0]} for row in rows], "kind")
        entries = []
        for kind, (name, look) in _BUDGETS.items():
            points = (100 * column(kinds[kind], key) for key in ("spent", "ettc"))
            entries.append((axes.plot(*points, ms=6, **look)[0], name))
        axes.axhline(100 * group.score("ettc").value, color=GREY, lw=0.9, ls="--")
        axes.set(xscale="log", xlabel="Samples drawn (% of this run's)", ylabel=ACCURACY)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_locator(NullLocator())
        add_legend(figure, entries)
        caption = (
            "Each budget replayed on this run. The exact one never changes an answer. For the "
            "adaptive one, judge a rise or fall by the paired intervals in the table."
        )
        yield Drawing.of(figure, file_stem("budgets", group, results), group.label, caption)


def dependency_curves(table: Table, results: Results) -> Iterator[Drawing]:
    """NMI, correlation and voting gain against the number of samples."""
    for group, rows in by_group(table, results):
        figure, panes = panels(3, 2.6)
        entries = []
        for member, own in split(rows, "member").items():
            curves = [*(column(own, key) for key in _MEASURES), 100 * column(own, "gain")]
            for axes, values in zip(panes, curves, strict=True):
                lines = axes.plot(column(own, "samples"), values, **_look(member, results))
            entries.append((lines[0], member))
        for axes, title in zip(panes, [*_MEASURES.values(), _GAIN], strict=True):
            _samples_axis(axes, column(rows, "samples")).set_title(title)
            _say_if_empty(axes)
        add_legend(figure, entries)
        caption = (
            "From the first samples drawn. A member's line compares its samples with each other; "
            "the line across members compares their own votes. Undefined points are left out."
        )
        yield Drawing.of(figure, file_stem("dependency", group, results), group.label, caption)


def gain(table: Table, results: Results) -> Iterator[Drawing]:
    """Voting gain against dependency, one point a member and benchmark."""
    rows = [row for row in table.records() if row["member"] != ACROSS]
    if all(row[key] is None for row in rows for key in _MEASURES):
        return
    figure, panes = panels(2, 2.9)
    shapes = {name: MARKERS[i % len(MARKERS)] for i, name in enumerate(split(rows, "benchmark"))}
    several = len(shapes) > 1
    for axes, (key, title) in zip(panes, _MEASURES.items(), strict=True):
        for row in rows:
            look = _look(str(row["member"]), results)
            look |= {"marker": shapes[str(row["benchmark"])]} if several else {}
            axes.plot(column([row], key), 100 * column([row], "gain"), ms=6, **look)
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
    for group, rows in by_group(table, results):
        figure, (axes,) = panels(1, 2.9)
        members, entries = split(rows, "member"), []
        for m, (member, own) in enumerate(members.items()):
            value, low, high = (100 * column(own, f"vote{end}") for end in ("", "_low", "_high"))
            places = np.arange(len(own)) + 0.4 * ((m + 0.5) / len(members) - 0.5)
            look = _look(member, results)
            axes.vlines(places, low, high, color=look["color"], lw=1, alpha=0.55)
            entries.append((axes.plot(places, value, ms=4.5, **look)[0], member))
        axes.set_xticks(range(len(own)), [row["entropy"] for row in own])
        axes.set(xlabel="Normalised entropy", ylabel=ACCURACY, xlim=(-0.5, len(own) - 0.5))
        axes.set_ylim(-4, 104)
        add_legend(figure, entries)
        caption = (
            "Each member's own vote, with 95% intervals. ETTC assumes that these lines fall, and "
            "that they lie close together: equal entropy should mean equal accuracy."
        )
        yield Drawing.of(figure, file_stem("entropy", group, results), group.label, caption)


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
