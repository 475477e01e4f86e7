"""Every table by name. Naming one imports nothing, so that `ettc --help` stays quick."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ettc_lmms.tables.results import Results
    from ettc_lmms.tables.table import Table

_HOMES = {
    "main": ("accuracy", "intervals", "comparison", "coverage", "members"),
    "breakdowns": ("categories", "subsets", "best_of_n", "prompts"),
    "curves": ("samples", "dependency", "dependency_curves", "entropy"),
    "budgets": ("budgets",),
}
TABLES = {name: module for module, names in _HOMES.items() for name in names}
DEFAULT = ("accuracy", "intervals", "comparison", "coverage")


def build(name: str, results: "Results") -> "Table":
    """Compute one table. It has no rows, and a note on why, where the run lacks what it needs."""
    table: Table = getattr(import_module(f"{__package__}.{TABLES[name]}"), name)(results)
    return table
