"""The fast path: the wrapper builds a question's inputs once, and the engine draws the samples."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, groupby
from typing import Any

from loguru import logger
from transformers import GenerationMixin

from ettc_lmms.sampling.jobs import Drawn, Job

from .. import engine
from ..engine.architectures import is_tested
from ..native import _OPEN_THOUGHT, _Asked, _Chat, _ids
from .one_by_one import draw_one_by_one
from .rehearsal import Script, rehearse
from .requests import Doc

_PER_TOKEN = ("input_ids", "attention_mask", "token_type_ids", "mm_token_type_ids")


def draw(name: str, lm: Any, docs: Iterator[Doc]) -> Iterator[Drawn]:
    """Yield the samples that `docs` want: from the engine where that is safe, else one by one."""
    if not any(isinstance(held, GenerationMixin) for held in _modules(lm)):
        yield from draw_one_by_one(lm, docs)
        return
    first = next(docs)
    script = rehearse(lm, first)
    if isinstance(script, str):
        logger.info(f"The {name} wrapper {script}, so it gets one request a sample.")
        yield from draw_one_by_one(lm, chain([first], docs))
        return
    rehearsed = chain([(first, script)], ((doc, rehearse(lm, doc)) for doc in docs))
    for model, alike in groupby(rehearsed, lambda pair: getattr(pair[1], "model", None)):
        if model is None:
            yield from draw_one_by_one(lm, (doc for doc, _ in alike))
        else:
            yield from _from_engine(model, alike)


def _modules(lm: Any) -> Iterator[Any]:
    for held in vars(lm).values():
        if hasattr(type(held), "named_modules"):
            yield from held.modules()


def _from_engine(model: Any, rehearsed: Iterable[tuple[Doc, Any]]) -> Iterator[Drawn]:
    requests = (_request(doc.job, script) for doc, script in rehearsed)
    with closing(engine.generate(model, requests)) as samples:
        for finished in samples:
            reader: _Reader = finished.tag
            job, number, sample = reader.drawn(finished._replace(tag=reader.asked))
            yield Drawn(job, number, sample._replace(text=reader.finish(sample.text)))


def _request(job: Job, script: Script) -> engine.Request:
    reader = _Reader(job, script)
    return engine.Request(
        tag=reader,
        inputs=_unpadded(script.inputs) if is_tested(script.model) else script.inputs,
        settings=job.settings,
        seeds=[job.seed + number for number in job.numbers],
        eos=_ids(script.eos),
        stop=reader._stop(job.settings.until) if job.settings.until else None,
    )


def _unpadded(inputs: dict[str, Any]) -> dict[str, Any]:
    """Drop masked padding before a prompt, as `gemma3` adds: with it no cache can be shared."""
    if "attention_mask" not in inputs or "cross_attention_mask" in inputs:
        return inputs
    start = int(inputs["attention_mask"][0].argmax())
    return inputs | {name: inputs[name][:, start:] for name in _PER_TOKEN if name in inputs}


class _Reader(_Chat):
    """Reads one question's samples as our own back end does, but with the wrapper's decoding."""

    def __init__(self, job: Job, script: Script) -> None:
        self._decode, self.finish = script.decode, script.finish
        thought = _OPEN_THOUGHT.search(self._decode(script.inputs["input_ids"][0, -8:].tolist()))
        self.asked = _Asked(job, thought[0] if thought else "")

    def __str__(self) -> str:
        return str(self.asked)

    def _text(self, tokens: list[int], until: tuple[str, ...]) -> str:
        return self._decode(tokens)
