"""`ettc submit`: a leaderboard's files from a finished run."""

import argparse
from pathlib import Path
from typing import Any


def add_to(commands: Any) -> None:
    """Add the subcommand to argparse's subparsers."""
    summary = "write a leaderboard's submission files from a run of its whole split"
    parser = commands.add_parser("submit", help=summary, description=summary)
    parser.add_argument(
        "runs", nargs="+", metavar="RUN", help="a run's folder or file; several make one ensemble"
    )
    parser.add_argument("--rule", default="ettc", help="ettc (default), voting or pooled")
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "NAME"}
    parser.add_argument("--tasks", help="only these tasks", **several)
    parser.add_argument("--members", help="only these members", **several)
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("submissions"),
        metavar="FOLDER",
        help="where each submission gets a new folder; default: submissions",
    )
    parser.add_argument(
        "--problems", type=Path, metavar="FILE", help="ScienceQA's problems.json, for its ids"
    )
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> None:
    from ettc_lmms.leaderboards import submission
    from ettc_lmms.runs import read

    submission.check_rule(args.rule)
    experiments = read(args.runs, tasks=args.tasks, members=args.members)
    problems = args.problems and args.problems.expanduser()
    made = {each.task: submission.files(each, args.rule, problems) for each in experiments}
    for task, files in made.items():
        print(submission.write(files, args.output.expanduser(), f"{Path(task).name}_{args.rule}"))
