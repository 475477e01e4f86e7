"""Wraps the harness's evaluator. A run with none of our tasks, on a stock model, is untouched.

This module is imported while the harness is, so it imports the rest only when a run starts.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Any


def extend(module: Any) -> None:
    """Extend `lmms_eval.evaluator`."""
    module.simple_evaluate = _around(module.simple_evaluate, "simple_evaluate")
    module.evaluate = _around(module.evaluate, "evaluate")
    original = module.consolidate_group_results

    def consolidate_group_results(*args: Any) -> Any:
        from . import table

        return table.consolidate(original, *args)

    module.consolidate_group_results = consolidate_group_results


def _around(original: Callable[..., Any], name: str) -> Callable[..., Any]:
    """Hand `original`, and the arguments given by name, to the function `name` of `run`."""

    @wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        arguments = inspect.signature(original).bind(*args, **kwargs).arguments
        return getattr(import_module(".run", __package__), name)(original, **arguments)

    return wrapper
