"""The slower path that suits any model: `generate` does the work, and our sampler chooses."""

import math
from collections.abc import Iterable, Iterator, Sequence
from inspect import signature
from typing import Any

import torch
from torch import Tensor
from transformers import LogitsProcessorList, StoppingCriteriaList

from ettc_lmms.errors import EttcError
from ettc_lmms.sampling.settings import SAMPLES

from .branches import Branches, advance
from .memory import out_of_memory
from .request import Finished, Request
from .stock import stock_generate


def run(model: Any, requests: Iterable[Request], max_rows: int | None) -> Iterator[Finished]:
    """Answer one request after another, halving its rows when memory runs out."""
    for request in requests:
        left = list(range(len(request.seeds)))
        rows = (max_rows or SAMPLES) if _can_repeat(model, request) else 1
        while left:
            rows = min(rows, len(left))
            try:
                finished = _sample(model, request, left[:rows])
            except torch.OutOfMemoryError:
                if rows == 1:
                    raise out_of_memory(request) from None
                rows //= 2
            else:
                del left[:rows]
                yield from finished


def _can_repeat(model: Any, request: Request) -> bool:
    """Whether `generate` can copy the prompt. It would shuffle images stacked on the batch axis."""
    return "mm_encoder_outputs" in signature(model.forward).parameters or all(
        isinstance(value, Tensor) and value.shape[:1] == (1,) for value in request.inputs.values()
    )


def _sample(model: Any, request: Request, samples: Sequence[int]) -> list[Finished]:
    branches = Branches(request, samples)
    finished: list[Finished] = []

    def force_our_tokens(_: Tensor, logits: Tensor) -> Tensor:
        if branches.rows:
            slots = [samples.index(row.samples[0]) for row in branches.rows]
            finished.extend(advance([branches], logits[slots]))
        chosen = {sample: row.tokens[-1] for row in branches.rows for sample in row.samples}
        tokens = torch.tensor([[chosen.get(sample, 0)] for sample in samples], device=logits.device)
        return torch.full_like(logits, -math.inf).scatter_(1, tokens, 0)

    def all_done(tokens: Tensor, _: Any, **__: Any) -> Tensor:
        return torch.full((len(tokens),), not branches.rows, device=tokens.device)

    options = {
        "do_sample": True,
        "num_return_sequences": len(samples),
        "max_new_tokens": request.settings.max_new_tokens,
        "repetition_penalty": request.settings.repetition_penalty,
    }
    stock_generate(
        model,
        request.inputs,
        options,
        logits_processor=LogitsProcessorList([force_our_tokens]),
        stopping_criteria=StoppingCriteriaList([all_done]),
    )
    if branches.rows:
        raise EttcError(f"{type(model).__name__}.generate does not follow our sampling settings")
    return finished
