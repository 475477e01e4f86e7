"""Our filters in lm-evaluation-harness."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import Any

from .alignment import Docs
from .answers import FILTERS


class _Rows(Docs):
    """Docs that are plain dicts."""

    def names(self) -> list[str]:
        return list(next(iter(self)))

    def column(self, name: str) -> Sequence[Any]:
        return [doc[name] for doc in self]


@dataclass
class _WithIds:
    """One of our filters, given the docs with their ids, which settle ties on any rank alike."""

    create: Callable[[], Any]
    docs: _Rows

    def apply(self, resps: Any, docs: Any) -> Any:
        return self.create().apply(list(resps), self.docs)


def extend(module: Any) -> None:
    """Extend `lm_eval.filters`."""
    for name, kind in FILTERS.items():
        import_module("lm_eval.api.registry").register_filter(name)(kind)
    apply = module.FilterEnsemble.apply

    def with_ids(self: Any, instances: Sequence[Any]) -> None:
        docs = _Rows({each.doc_id: each.doc for each in instances}, [i.doc_id for i in instances])
        steps = [
            partial(_WithIds, step, docs)
            if getattr(step, "func", None) in FILTERS.values()
            else step
            for step in self.filters
        ]
        apply(replace(self, filters=steps), instances)

    module.FilterEnsemble.apply = with_ids
