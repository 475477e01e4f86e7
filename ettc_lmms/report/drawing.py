"""The look that all figures share, and their files."""

import io
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, GREY = "#1c2430", "#8a93a0"
# Okabe and Ito's colours, which readers with colour blindness can tell apart, and three more.
RULE_COLOURS = {"ettc": "#0072b2", "voting": "#d55e00", "pooled": "#009e73"}
_COLOURS = ("#cc79a7", "#e69f00", "#56b4e9", "#6a4c9c", "#7a5230", "#8c9a1b", "#5f6b7a")
MARKERS = "os^Dv<P>X*"
ACCURACY = "Accuracy (%)"

_STYLE: dict[str, Any] = {
    "text.parse_math": False,  # names are text, even with a `$` in them
    "svg.fonttype": "none",
    "svg.hashsalt": "ettc",
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8ebef",
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "figure.constrained_layout.use": True,
    **dict.fromkeys(("text.color", "axes.labelcolor"), INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), GREY),
    **dict.fromkeys(("xtick.labelcolor", "ytick.labelcolor"), INK),
}


class Drawing(NamedTuple):
    """A finished figure. `name` is safe as a file's stem."""

    name: str
    title: str
    caption: str
    svg: bytes
    pdf: bytes

    @classmethod
    def of(cls, figure: Figure, name: str, title: str, caption: str) -> "Drawing":
        """Render a figure. Without dates, the same run gives the same files."""
        figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
        figure.set_layout_engine("none")  # laying out is the slow part, and it is done
        figure.savefig(pdf := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
        return cls(name, title, caption, svg.getvalue(), pdf.getvalue())


@contextmanager
def house_style() -> Iterator[None]:
    """Draw in our style, whatever the user's matplotlibrc says."""
    with style.context(["default", _STYLE]):
        yield


def panels(columns: int, height: float, **shared: Any) -> tuple[Figure, list[Axes]]:
    """Start a figure with one row of panels."""
    figure = Figure(figsize=(9, height))
    return figure, list(figure.subplots(1, columns, squeeze=False, **shared)[0])


def member_look(index: int) -> dict[str, Any]:
    """Return the colour and marker of the member at this position."""
    return {"color": _COLOURS[index % len(_COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def label(text: str, width: int = 36) -> str:
    """Fit a name from a run into a figure: printable, and on two lines at most."""
    text = "".join(c if c.isprintable() else " " for c in text)
    if len(text) > 2 * width - 12:
        text = f"{text[: width - 7]}…{text[7 - width :]}"
    return textwrap.fill(text, width)


def add_legend(figure: Figure, entries: Sequence[tuple[Any, str]]) -> None:
    """Put a legend of (handle, name) pairs under the panels, and make room for it."""
    names = [label(name) for _, name in entries]
    lines = [name.splitlines() or [""] for name in names]
    longest = max(len(line) for name in lines for line in name)
    columns = min(len(names), 125 // (longest + 7))
    rows = -(-len(names) // columns) * max(map(len, lines))
    figure.set_figheight(figure.get_figheight() + 0.19 * rows)
    handles = [handle for handle, _ in entries]
    figure.legend(handles, names, loc="outside lower center", ncols=columns)
