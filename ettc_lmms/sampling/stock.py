"""Asking one of the harness's own model wrappers for samples, one request each."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy, deepcopy
from typing import Any

from ettc_lmms.errors import EttcError
from ettc_lmms.sampling.jobs import Sample
from ettc_lmms.sampling.settings import Settings

ATTEMPTS = 3
_FAILURES = ("[LMMS_EVAL_REQUEST_FAILED", "[LMMS_EVAL_BUDGET_EXCEEDED")
"""The API wrappers return these, and no exception, for a request that failed."""


def ask(lm: Any, requests: Sequence[Any], settings: Settings) -> list[Sample | None]:
    """Return a sample for each of the harness's requests, or None where it kept failing."""
    samples: list[Sample | None] = [None] * len(requests)
    waiting = list(range(len(requests)))
    for _ in range(ATTEMPTS):
        if not waiting:
            break
        outputs = lm.generate_until([_fresh(requests[i]) for i in waiting])
        if len(outputs) != len(waiting):
            raise EttcError(f"the model gave {len(outputs)} responses to {len(waiting)} requests")
        for i, output in zip(waiting, outputs, strict=True):
            samples[i] = _sample(output, lm, settings)
        waiting = [i for i in waiting if samples[i] is None]
    return samples


@contextmanager
def overriding(lm: Any, settings: Settings) -> Iterator[None]:
    """Make `settings` the defaults of the wrapper's models.

    Several wrappers drop `top_k` or `top_p`, and a checkpoint's own `top_k: 1` is greedy.
    """
    models = [value for value in vars(lm).values() if hasattr(value, "named_modules")]
    parts = {part for model in models for part in model.modules()}
    originals = {part: config for part in parts if (config := vars(part).get("generation_config"))}
    for part, original in originals.items():
        part.generation_config = config = deepcopy(original)
        config.repetition_penalty = settings.repetition_penalty
        config.do_sample = not settings.greedy
        if config.do_sample:
            config.temperature = settings.temperature
            config.top_k, config.top_p = settings.top_k, settings.top_p
    try:
        yield
    finally:
        for part, original in originals.items():
            part.generation_config = original


def _fresh(request: Any) -> Any:
    """Copy a request with its own `gen_kwargs`, which some wrappers pop from."""
    clone = copy(request)
    clone.arguments = tuple(dict(each) if type(each) is dict else each for each in request.args)
    return clone


def _sample(output: Any, lm: Any, settings: Settings) -> Sample | None:
    text = getattr(output, "text", output)
    if isinstance(text, list | tuple) and text:
        text = text[0]
    if not isinstance(text, str) or text.startswith(_FAILURES):
        return None
    tokens = getattr(getattr(output, "token_counts", None), "output_tokens", None)
    # Wrappers that batch count their padding too, so there the text is the better measure.
    tokenizer: Any = getattr(lm, "tokenizer", None)
    if hasattr(tokenizer, "tokenize") and (not tokens or getattr(lm, "batch_size", 1) != 1):
        tokens = len(tokenizer.tokenize(text))
    if tokens is None or (text and not tokens):
        return Sample(text)
    return Sample(text, tokens, tokens >= settings.max_new_tokens)
