"""Our filters in the harness's registry."""

from typing import Any

from .answers import FILTERS


def extend(module: Any) -> None:
    """Extend `lmms_eval.filters`."""
    module.FILTER_REGISTRY.update(FILTERS)
