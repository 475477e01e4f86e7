"""Prompts in the shape in which the harness hands them to a wrapper."""

import itertools
import random
import uuid
import zlib
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import torch
from lmms_eval.api.instance import Instance
from PIL import Image

from ettc_lmms.questions import images
from ettc_lmms.sampling.jobs import Job

_TASK, _SPLIT = "ettc", "test"
_DOC_IDS = itertools.count(uuid.uuid4().int >> 72)
"""Never the same twice: some wrappers keep their answers on disk under the document's id."""


class Doc(dict[str, Any]):
    """A job as a dataset row. Its images are decoded once, and only if the wrapper asks."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.text = "".join(part for part in job.prompt.parts if isinstance(part, str))

    @cached_property
    def _parts(self) -> list[str | Image.Image]:
        parts = self.job.prompt.parts
        return [part if isinstance(part, str) else images.decode(part) for part in parts]

    def _copies(self) -> list[str | Image.Image]:
        """Return the parts for one request, which a wrapper may draw on or close."""
        return [part if isinstance(part, str) else part.copy() for part in self._parts]

    def visuals(self) -> list[Image.Image]:
        """Return the pictures, for a simple wrapper."""
        return [part for part in self._copies() if not isinstance(part, str)]

    def messages(self) -> list[dict[str, Any]]:
        """Return the conversation, for a chat wrapper."""
        turns: dict[str, list[Any]] = {"system": [self.job.prompt.system], "user": self._copies()}
        return [
            {"role": role, "content": [_content(part) for part in parts]}
            for role, parts in turns.items()
            if any(parts)
        ]


def pose(lm: Any, docs: Iterable[Doc], gen_kwargs: Mapping[str, Any]) -> list[Instance]:
    """Make `docs` the wrapper's whole dataset, and return one request for each."""
    rows = dict(zip(_DOC_IDS, docs, strict=False))
    lm.task_dict = {_TASK: {_SPLIT: rows}}
    requests = []
    for doc_id, doc in rows.items():
        own = {**gen_kwargs, "until": list(gen_kwargs["until"])}  # Wrappers change theirs.
        if lm.is_simple:  # These have no place for a request's system prompt but its text.
            system = doc.job.prompt.system
            context = f"{system}\n\n{doc.text}" if system else doc.text
            head: tuple[Any, ...] = (context, own, Doc.visuals)
        else:
            head = (doc.text, Doc.messages, own)
        metadata = {"task": _TASK, "split": _SPLIT, "doc_id": doc_id, "repeats": 1}
        requests.append(Instance("generate_until", (*head, doc_id, _TASK, _SPLIT), 0, metadata))
    return requests


def seed(seeds: list[int]) -> None:
    """Seed the global generators from a whole batch: what is left of one must not replay it."""
    value = seeds[0] if len(seeds) == 1 else zlib.crc32(repr(seeds).encode())
    random.seed(value)
    np.random.seed(value)
    # torch.manual_seed records a stack trace for each kind of accelerator that is not in use.
    torch.default_generator.manual_seed(value)
    if torch.accelerator.is_available():
        torch.manual_seed(value)


def _content(part: str | Image.Image) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image", "url": part}
