"""`ettc score`: the paper's tables from finished runs."""

import argparse
import gc
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ettc_lmms.tables.catalog import DEFAULT, TABLES, build
from ettc_lmms.tables.writers import FORMATS
from ettc_lmms.tables.writers.text import printable

if TYPE_CHECKING:
    from ettc_lmms.tables.results import Results
    from ettc_lmms.tables.table import Table

_NOTATIONS = ("letter", "text", "index0", "index1")


def add_to(commands: Any) -> None:
    """Add the subcommand to argparse's subparsers."""
    summary = "print voting and ETTC scores, and the paper's other tables"
    parser = commands.add_parser("score", help=summary, description=summary)
    parser.add_argument("--format", choices=FORMATS, default="table", help="default: table")
    parser.add_argument(
        "--show",
        nargs="+",
        action="extend",
        choices=[*TABLES, "all"],
        metavar="TABLE",
        help=f"any of {', '.join(TABLES)}, or all; default: the first four",
    )
    parser.add_argument(
        "--compare",
        nargs=2,
        action="append",
        default=[],
        metavar=("A", "B"),
        help="add a paired test of two scores, such as: ettc best_member, or: pooled 'vote[NAME]'",
    )
    add_reading(parser)
    parser.set_defaults(run=_run)


def add_reading(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that say what to read and how to score it."""
    parser.add_argument(
        "runs",
        nargs="+",
        metavar="RUN",
        help="a run's folder or file, a sample log, a vote file, or a CSV or JSONL of samples",
    )
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "NAME"}
    parser.add_argument("--tasks", help="only these tasks", **several)
    parser.add_argument("--members", help="only these members, in this order", **several)
    parser.add_argument(
        "--ties",
        choices=("hash", "first"),
        help="first is the rule of the paper's code; default: as the run was made",
    )
    parser.add_argument(
        "--supervised",
        choices=("code", "paper"),
        default="code",
        help="supervised ETTC as in the paper's code (default) or in its text",
    )
    parser.add_argument(
        "--reextract", action="store_true", help="extract votes from the responses again"
    )
    plain = parser.add_argument_group("where a CSV or JSONL of samples is ambiguous")
    plain.add_argument("--gold-as", choices=_NOTATIONS, help="how gold answers are written")
    plain.add_argument("--answer-as", choices=_NOTATIONS, help="how members' answers are written")
    plain.add_argument("--encoding", help="the text encoding, if not Unicode, such as cp1252")


def results_of(args: argparse.Namespace) -> "Results":
    """Read and score what the arguments of `add_reading` name."""
    from ettc_lmms.runs import Hints, read
    from ettc_lmms.tables.results import Results

    gc.set_threshold(200_000)  # reading makes many lists and no cycles; collecting took a third
    experiments = read(
        args.runs,
        tasks=args.tasks,
        members=args.members,
        ties=args.ties,
        reextract=args.reextract,
        hints=Hints(args.gold_as, args.answer_as, args.encoding),
    )
    return Results.of(experiments, args.supervised)


def _run(args: argparse.Namespace) -> None:
    from ettc_lmms.tables.budgets import budgeted
    from ettc_lmms.tables.main import comparison

    results = results_of(args)
    if args.show or args.compare:
        results.require_full()
    compared = [comparison(results, *pair) for pair in args.compare]
    names = TABLES if "all" in (args.show or ()) else dict.fromkeys(args.show or DEFAULT)
    tables = [*(build(name, results) for name in names), *compared] if results.groups else []
    print_tables(args.format, results, tables + ([budgeted(results)] if results.budgeted else []))


def print_tables(form: str, results: "Results", tables: "list[Table]") -> None:
    """Print tables in one of the formats."""
    writer = import_module(f"ettc_lmms.tables.writers.{FORMATS[form]}")
    sys.stdout.write(writer.write(results, tables))
    if form == "csv":  # a CSV has no place for notes
        for note in [*(n for t in tables if not t.rows for n in t.notes), *results.notes()]:
            print(f"Note. {printable(note)}", file=sys.stderr)
