"""Our filters in the harness's registry."""

from typing import Any

from .answers import EttcFilter, ExtractFilter, PooledFilter, VotingFilter


def extend(module: Any) -> None:
    """Extend `lmms_eval.filters`."""
    module.FILTER_REGISTRY.update(
        ettc_extract=ExtractFilter,
        ettc_voting=VotingFilter,
        ettc_pooled=PooledFilter,
        ettc_select=EttcFilter,
    )
