"""The `ettc` command. Each subcommand imports its libraries only when it runs."""

import argparse
import sys
from collections.abc import Sequence

from ettc_lmms import __version__
from ettc_lmms.cli import replay, report, score, store, submit
from ettc_lmms.errors import EttcError


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand and return the exit code."""
    parser = argparse.ArgumentParser(
        prog="ettc", description="Work with finished runs and stored samples. No model is loaded."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (score, report, replay, submit, store):
        command.add_to(commands)
    args = parser.parse_args(argv)
    try:
        args.run(args)
    except (EttcError, OSError) as error:
        print(f"ettc: {error}", file=sys.stderr)
        return 1
    return 0
