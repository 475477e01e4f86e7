"""`ettc replay`: what sampling budgets would have saved and changed on a finished run."""

import argparse
from typing import Any

from ettc_lmms.cli.score import add_reading, print_tables, results_of
from ettc_lmms.tables.writers import FORMATS


def add_to(commands: Any) -> None:
    """Add the subcommand to argparse's subparsers."""
    summary = "show what budget=exact and budget=adaptive would have saved and changed"
    parser = commands.add_parser("replay", help=summary, description=summary)
    parser.add_argument("--format", choices=FORMATS, default="table", help="default: table")
    parser.add_argument("--budget", choices=("exact", "adaptive"), help="default: both")
    parser.add_argument(
        "--risk",
        type=float,
        nargs="+",
        action="extend",
        help="the adaptive budget's; default: 0.05 with --budget adaptive, otherwise a range",
    )
    add_reading(parser)
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> None:
    from ettc_lmms.budgets.budget import choose
    from ettc_lmms.tables.budgets import CURVE, budgets

    named = [choose(args.budget or "adaptive", risk) for risk in args.risk or [None]]
    results = results_of(args)
    results.require_full()
    print_tables(
        args.format, results, [budgets(results, named if args.budget or args.risk else CURVE)]
    )
