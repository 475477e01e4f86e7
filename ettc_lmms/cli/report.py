"""`ettc report`: one HTML page for finished runs."""

import argparse
from pathlib import Path
from typing import Any

from ettc_lmms.cli.score import add_reading, results_of
from ettc_lmms.errors import EttcError

IN_FULL = 600
"""Questions whose responses and pictures are in the page: all of MathVista's fit."""


def add_to(commands: Any) -> None:
    """Add the subcommand to argparse's subparsers."""
    summary = "write one HTML page with the answer, tables, figures and a question browser"
    parser = commands.add_parser("report", help=summary, description=summary)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("ettc-report.html"),
        metavar="FILE",
        help="default: %(default)s",
    )
    parser.add_argument(
        "--figures", type=Path, metavar="DIR", help="also save each figure there, as PDF and SVG"
    )
    parser.add_argument(
        "--in-full",
        type=int,
        default=IN_FULL,
        metavar="N",
        help="how many questions keep their responses and pictures; default: %(default)s",
    )
    parser.add_argument(
        "--questions",
        nargs="+",
        action="extend",
        default=[],
        metavar="ID",
        help="keep these questions in full as well",
    )
    add_reading(parser)
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> None:
    from ettc_lmms.report.page import compose

    output = args.output.expanduser()
    if args.in_full < 0:
        raise EttcError(f"--in-full must be 0 or more, not {args.in_full}")
    if output.suffix.lower() not in (".html", ".htm"):  # so a slip never overwrites a run
        raise EttcError(f"--output must name a file that ends in .html, not {output}")
    results = results_of(args)
    folder = args.figures and args.figures.expanduser()
    for each in filter(None, (output.parent, folder)):
        each.mkdir(parents=True, exist_ok=True)
    report = compose(results, args.in_full, set(args.questions))
    report.save(output)
    print(f"Wrote {output} ({output.stat().st_size / 1e6:.1f} MB)")
    if folder:
        report.save_figures(folder)
        print(f"Wrote {len(report.drawings)} figures to {folder}, as PDF and SVG")
    kept, available = len(report.browser.details), report.browser.available
    if kept < available:
        print(
            f"It has every question's votes, and the responses of {kept:,} of {available:,}; "
            "--in-full and --questions add more."
        )
