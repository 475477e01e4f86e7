"""`ettc store`: list, size and prune the sample store."""

from typing import Any


def add_to(commands: Any) -> None:
    """Add the subcommand to argparse's subparsers."""
