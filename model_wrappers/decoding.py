"""Between jobs and the engine, for every back end that runs on it: seeds in, text out."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any

from ettc_lmms.sampling.jobs import Drawn, Job, Sample
from ettc_lmms.sampling.thoughts import PROMPT_TAIL, open_thought

from . import engine

Decode = Callable[[list[int]], str]


def request_for(
    job: Job,
    inputs: Mapping[str, Any],
    decode: Decode,
    eos: Collection[int] = (),
    finish: Callable[[str], str] = str,
) -> engine.Request:
    """Return the engine's request for a job. `finish` is applied to each sample's text."""
    thought = open_thought(decode(inputs["input_ids"][0, -PROMPT_TAIL:].tolist()))
    reader = _Reader(job, decode, thought, finish)
    return engine.Request(
        tag=reader,
        inputs=inputs,
        settings=job.settings,
        seeds=[job.seed + number for number in job.numbers],
        eos=eos,
        stop=reader.stopped if job.settings.until else None,
    )


def sample(
    model: Any,
    requests: Iterable[engine.Request],
    pictures: engine.Pictures,
    max_rows: int | None = None,
) -> Iterator[Drawn]:
    """Run requests that `request_for` made, and yield their samples as they finish."""
    with closing(engine.generate(model, requests, max_rows=max_rows, pictures=pictures)) as samples:
        for finished in samples:
            yield finished.tag.drawn(finished)


def token_ids(value: int | list[int] | None) -> list[int]:
    """Return a config's `eos_token_id` as a list."""
    return [value] if isinstance(value, int) else value or []


class _Reader:
    """Turns one job's tokens into samples. `opening` is what the chat template wrote of them."""

    def __init__(self, job: Job, decode: Decode, opening: str, finish: Callable[[str], str]):
        self._job, self._decode, self._opening, self._finish = job, decode, opening, finish
        self._until = job.settings.until
        # A token has a byte or more.
        self._tail = max((len(stop.encode()) for stop in self._until), default=0) + 1

    def __str__(self) -> str:
        return self._job.label

    def stopped(self, tokens: list[int]) -> bool:
        text = self._decode(tokens[-self._tail :])
        return any(stop in text for stop in self._until)

    def drawn(self, finished: engine.Finished) -> Drawn:
        text = self._decode(finished.tokens)
        ends = [text.index(stop) for stop in self._until if stop in text]
        text = self._finish(self._opening + text[: min(ends, default=None)])
        sample = Sample(text, len(finished.tokens), finished.cut_off and not ends)
        return Drawn(self._job, self._job.numbers[finished.index], sample)
