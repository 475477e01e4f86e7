"""The path that suits every wrapper: one request a sample."""

import random
import zlib
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import Any

import numpy as np
import torch

from ettc_lmms.errors import EttcError
from ettc_lmms.sampling.jobs import Drawn
from ettc_lmms.sampling.stock import ask, overriding

from .requests import Doc, pose

_WIDTHS = ("batch_size", "batch_size_per_gpu", "num_concurrent", "num_cpus", "num_processes")
"""Where wrappers keep how many requests they serve at once."""


def draw(lm: Any, docs: Iterable[Doc]) -> Iterator[Drawn]:
    """Yield the samples that `docs` want, a batch at a time."""
    widths = [getattr(lm, name, None) for name in _WIDTHS]
    width = max([1, *(value for value in widths if isinstance(value, int))])
    for settings, alike in groupby(docs, lambda doc: doc.job.settings):
        gen_kwargs = settings.gen_kwargs()
        wanted = ((doc, number) for doc in alike for number in doc.job.numbers)
        with overriding(lm, settings):
            while batch := list(islice(wanted, width)):
                _seed([doc.job.seed + number for doc, number in batch])
                samples = ask(lm, pose(lm, [doc for doc, _ in batch], gen_kwargs), settings)
                failed = None
                for (doc, number), sample in zip(batch, samples, strict=True):
                    if sample is None:
                        failed = doc.job.label
                    else:
                        yield Drawn(doc.job, number, sample)
                if failed is not None:
                    raise EttcError(f"its requests for {failed} keep failing")


def _seed(seeds: list[int]) -> None:
    """Seed the global generators from a whole batch: what is left of one must not replay it."""
    seed = seeds[0] if len(seeds) == 1 else zlib.crc32(repr(seeds).encode())
    random.seed(seed)
    np.random.seed(seed)
    # torch.manual_seed records a stack trace for each kind of accelerator that is not in use.
    torch.default_generator.manual_seed(seed)
    if torch.accelerator.is_available():
        torch.manual_seed(seed)
