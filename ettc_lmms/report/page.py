"""Put the report together, and write it."""

import hashlib
import json
from base64 import b64encode
from collections.abc import Collection, Iterator, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, StrictUndefined

from ettc_lmms import __version__
from ettc_lmms.report import comparisons, curves, questions
from ettc_lmms.report.drawing import Drawing, house_style
from ettc_lmms.report.pictures import SIDE, data_uri
from ettc_lmms.report.verdict import is_alone, judge
from ettc_lmms.scoring.supervised import MIN_QUESTIONS
from ettc_lmms.tables.budgets import budgeted
from ettc_lmms.tables.catalog import TABLES, build
from ettc_lmms.tables.main import comparison
from ettc_lmms.tables.results import BEST, Group, Results
from ettc_lmms.tables.table import show

_HEADER_FACTS = {
    "system": "System prompt",
    "source": "Data",
    "date": "Date",
    "versions": "Versions",
}


class Report(NamedTuple):
    """A finished page, and the figures in it."""

    html: str
    drawings: Sequence[Drawing]
    browser: questions.Browser

    def save(self, path: Path) -> None:
        """Write the page."""
        path.write_text(self.html, encoding="utf-8", errors="replace")

    def save_figures(self, folder: Path) -> None:
        """Write every figure as PDF and as SVG."""
        for drawing in self.drawings:
            (folder / f"{drawing.name}.pdf").write_bytes(drawing.pdf)
            (folder / f"{drawing.name}.svg").write_bytes(drawing.svg)


def compose(results: Results, in_full: int, wanted: Collection[str] = ()) -> Report:
    """Make the report. It has the responses of `in_full` questions, and of the `wanted` ids."""
    browser = questions.gather(results, in_full, wanted)
    tables = {name: build(name, results) for name in TABLES}
    tables["against_best"] = comparison(results, "ettc", BEST)
    tables["budgeted"] = budgeted(results)
    leading = _leading(results)
    with house_style():
        drawn = {
            "scores": [comparisons.scores(group, results) for group in leading],
            "worth": list(comparisons.worth(results)),
            "gain": list(curves.gain(tables["dependency"], results)),
            "samples": list(curves.samples(tables["samples"], results)),
            "dependency_curves": list(
                curves.dependency_curves(tables["dependency_curves"], results)
            ),
            "entropy": list(curves.entropy(tables["entropy"], results)),
            "best_of_n": list(comparisons.best_of_n(tables["best_of_n"], results)),
            "budgets": list(curves.budgets(tables["budgets"], results)),
        }
    style, script = _asset("page.css"), _asset("browser.js")
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    html = environment.from_string(_asset("page.html")).render(
        results=results,
        verdicts=[(group, judge(group)) for group in leading],
        alone=all(map(is_alone, leading)),
        tables=tables,
        figures=drawn,
        browser=browser,
        setups=list(_setups(results)),
        style=style,
        script=script,
        policy=f"default-src 'none'; img-src data:; style-src {_digest(style)}; "
        f"script-src {_digest(script)}; base-uri 'none'; form-action 'none'",
        data_uri=data_uri,
        show=show,
        side=SIDE,
        min_questions=MIN_QUESTIONS,
        version=__version__,
    )
    return Report(html, [drawing for each in drawn.values() for drawing in each], browser)


def _leading(results: Results) -> list[Group]:
    """Return the row that sums up each prompt style, chain of thought first."""
    last = {group.experiments[0].style: group for group in results.groups}
    return [last[style] for style in sorted(last, key=lambda style: style != "cot")]


def _setups(results: Results) -> Iterator[tuple[str, dict[str, str], dict[str, dict[str, str]]]]:
    """Yield each benchmark's label, what is known of its run, and of each member."""
    for group, experiment in results.benchmarks(budgeted_too=True):
        header = experiment.header
        facts = {"Task": experiment.task, "Questions": experiment.scope, "Ties": experiment.ties}
        facts["Prompt"] = _plain(header.get("prompt") or "not recorded")
        facts |= {title: _plain(header[k]) for k, title in _HEADER_FACTS.items() if header.get(k)}
        facts["Files"] = "\n".join(file.name for file in experiment.files)
        members = {
            name: {key.capitalize(): _plain(value) for key, value in about.items()}
            for name, about in header["members"].items()
        }
        yield group.label, facts, members


def _plain(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key}: {_json(each)}" for key, each in value.items())
    return _json(value)


def _json(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    """Name a script or style sheet in the policy, so that no other can run."""
    return f"'sha256-{b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
