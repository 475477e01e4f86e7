"""MMMU's cells, which hold Python lists as text."""

import ast
from typing import Any

from .benchmark import Row


def options(row: Row) -> Any:
    """Return a row's options."""
    return as_list(row["options"], "options")


def as_list(cell: Any, name: str) -> Any:
    """Return a cell's list, be it stored as one or written out."""
    try:
        return ast.literal_eval(cell) if isinstance(cell, str) else cell
    except (SyntaxError, ValueError):
        raise ValueError(f"its {name} {cell!r} are not a list") from None


def categories(row: Row) -> dict[str, str]:
    """Return the subject, which only the id holds, as in validation_Art_Theory_3."""
    return {"subject": " ".join(str(row["id"]).split("_")[1:-1])}
