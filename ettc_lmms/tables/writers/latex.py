"""LaTeX tables in the paper's style. They need the packages booktabs and graphicx."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from ettc_lmms.tables.results import Results
from ettc_lmms.tables.table import Table
from ettc_lmms.tables.writers.text import printable

_ESCAPES = str.maketrans({
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # they would be arguments of \\
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
})  # fmt: skip


def write(results: Results, tables: Sequence[Table]) -> str:
    """Return a float for each table. The first caption also holds the run's notes."""
    blocks = [r"% \usepackage{booktabs,graphicx}"]
    notes = results.notes()
    for table in tables:
        caption = _escaped(" ".join([f"{table.title}.", *table.notes, *notes]))
        blocks.append("\n".join(_float(table, caption, results)) if table.rows else f"% {caption}")
        notes = [] if table.rows else notes
    return "\n\n".join(blocks) + "\n"


def _float(table: Table, caption: str, results: Results) -> Iterator[str]:
    alignment = "".join("l" if column.kind == "text" else "r" for column in table.columns)
    averages = {group.label for group in results.groups if len(group.experiments) > 1}
    yield from (r"\begin{table*}", r"\centering", rf"\caption{{{caption}}}")
    yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    yield from (rf"\begin{{tabular}}{{{alignment}}}", r"\toprule")
    yield _row(column.title for column in table.columns)
    for above, row in pairwise([[], *table.shown()]):
        if not above or (above[0] != row[0] and averages & {above[0], row[0]}):
            yield r"\midrule"
        yield _row(row)
    yield from (r"\bottomrule", r"\end{tabular}}", r"\end{table*}")


def _row(cells: Iterable[str]) -> str:
    return " & ".join(map(_escaped, cells)) + r" \\"


def _escaped(text: str) -> str:
    return printable(text).translate(_ESCAPES)
