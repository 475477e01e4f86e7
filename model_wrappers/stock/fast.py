"""The fast path: the wrapper builds a question's inputs once, and the engine draws the samples."""

from collections.abc import Iterator
from itertools import chain, groupby
from typing import Any

from loguru import logger
from transformers import GenerationMixin

from ettc_lmms.sampling.jobs import Drawn, Job

from .. import decoding, engine
from ..engine.architectures import is_tested
from .one_by_one import draw_one_by_one
from .rehearsal import rehearse
from .requests import Doc

_PER_TOKEN = ("input_ids", "attention_mask", "token_type_ids", "mm_token_type_ids")


def draw(name: str, lm: Any, docs: Iterator[Doc], pictures: engine.Pictures) -> Iterator[Drawn]:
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
            requests = (_request(doc.job, each) for doc, each in alike)
            yield from decoding.sample(model, requests, pictures)


def _modules(lm: Any) -> Iterator[Any]:
    for held in vars(lm).values():
        if hasattr(type(held), "named_modules"):
            yield from held.modules()


def _request(job: Job, script: Any) -> engine.Request:
    inputs = _unpadded(script.inputs) if is_tested(script.model) else script.inputs
    eos = decoding.token_ids(script.eos)
    return decoding.request_for(job, inputs, script.decode, eos, script.finish)


def _unpadded(inputs: dict[str, Any]) -> dict[str, Any]:
    """Drop masked padding before a prompt, as `gemma3` adds: with it no cache can be shared."""
    if "attention_mask" not in inputs or "cross_attention_mask" in inputs:
        return inputs
    start = int(inputs["attention_mask"][0].argmax())
    return inputs | {name: inputs[name][:, start:] for name in _PER_TOKEN if name in inputs}
