"""Gives our filters the docs that their responses belong to.

The harness hands a filter the whole split, while the responses are those of one rank, from
`--offset` on. Read by position, they would meet another question's options.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any


class Docs:
    """The docs of the requests at hand, in their order."""

    def __init__(self, split: Any, doc_ids: Sequence[int]) -> None:
        self.split, self.doc_ids = split, doc_ids

    def __len__(self) -> int:
        return len(self.doc_ids)

    def __iter__(self) -> Iterator[Mapping[str, Any]]:
        return (self.split[doc_id] for doc_id in self.doc_ids)

    def names(self) -> list[str]:
        """Return the columns' names."""
        return list(self.split.column_names)

    def column(self, name: str) -> Sequence[Any]:
        """Return one column, decoding no image."""
        return list(self.split.select_columns(name)[list(self.doc_ids)][name])


def extend(module: Any) -> None:
    """Extend `lmms_eval.api.filter`."""
    apply = module.FilterEnsemble.apply

    def aligned(self: Any, instances: Sequence[Any], docs: Any) -> None:
        if any(getattr(each, "reads_ensembles", False) for each in self.filters):
            docs = Docs(docs, [instance.doc_id for instance in instances])
        apply(self, instances, docs)

    module.FilterEnsemble.apply = aligned
