"""The path that suits every wrapper: one request a sample."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby, islice
from typing import Any
from unittest.mock import patch

from loguru import logger
from transformers import GenerationMixin

from ettc_lmms.errors import EttcError
from ettc_lmms.sampling.jobs import Drawn, Sample
from ettc_lmms.sampling.settings import Settings
from ettc_lmms.sampling.stock import ask, overriding

from .rehearsal import generate_options
from .requests import Doc, pose, seed

_WIDTHS = ("batch_size", "batch_size_per_gpu", "num_concurrent", "num_cpus", "num_processes")
"""Where wrappers keep how many requests they serve at once."""


def draw_one_by_one(lm: Any, docs: Iterable[Doc]) -> Iterator[Drawn]:
    """Yield the samples that `docs` want, a batch at a time."""
    widths = [getattr(lm, name, None) for name in _WIDTHS]
    width = max([1, *(value for value in widths if isinstance(value, int))])
    for settings, alike in groupby(docs, lambda doc: doc.job.settings):
        gen_kwargs = settings.gen_kwargs()
        wanted = ((doc, number) for doc in alike for number in doc.job.numbers)
        with overriding(lm, settings), _supervised(settings) as faults:
            while batch := list(islice(wanted, width)):
                seed([doc.job.seed + number for doc, number in batch])
                requests = pose(lm, [doc for doc, _ in batch], gen_kwargs)
                try:
                    samples = ask(lm, requests, settings)
                except Exception as error:
                    error.add_note(f"on {batch[0][0].job.label}")
                    raise
                failed = None
                for (doc, number), sample in zip(batch, samples, strict=True):
                    if sample is None or (faults and not sample.text):
                        failed = doc.job.label
                    else:
                        yield Drawn(doc.job, number, _stopped(sample, settings.until))
                if failed is not None:
                    cause = faults[-1] if faults else "its requests keep failing"
                    raise EttcError(f"{cause}, on {failed}")
                faults.clear()


def _stopped(sample: Sample, until: tuple[str, ...]) -> Sample:
    """End a reply at its first stop string, which many wrappers ignore."""
    stop = re.search("|".join(map(re.escape, until)), sample.text) if until else None
    return sample._replace(text=sample.text[: stop.start()], cut_off=False) if stop else sample


@contextmanager
def _supervised(settings: Settings) -> Iterator[list[str]]:
    """Give `generate` our settings wherever it samples, and list the faults raised or logged.

    Some wrappers write sampling values of their own into the call, and some answer a fault, such
    as a lack of memory or a server that is down, with an empty reply.
    """
    real_generate = GenerationMixin.generate
    faults: list[str] = []
    sampling = {
        name: getattr(settings, name)
        for name in ("temperature", "top_k", "top_p", "repetition_penalty")
    }

    def generate(model: Any, *args: Any, **options: Any) -> Any:
        ours = sampling if options.get("do_sample") else {}
        try:
            return real_generate(model, *args, **options | generate_options(settings) | ours)
        except Exception as error:
            faults.append(f"{type(error).__name__}: {error}")
            raise

    sink = logger.add(lambda line: faults.append(line.record["message"]), level="ERROR")
    try:
        with patch.object(GenerationMixin, "generate", generate):
            yield faults
    finally:
        logger.remove(sink)
