"""Logits to tokens, with transformers' distribution and the caller's random numbers."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from ettc_lmms.errors import EttcError
from ettc_lmms.sampling.settings import Settings


def distribution(logits: Tensor, settings: Settings) -> tuple[Tensor, Tensor]:
    """Return each row's candidate tokens, ascending, and their probabilities (some may be 0)."""
    scores, tokens = _top_k(logits, settings)
    scores = scores.float() / (settings.temperature or 1)
    if settings.top_p < 1:
        rising, order = scores.sort(stable=True)
        unlikely = rising.softmax(-1).cumsum(-1) <= 1 - settings.top_p
        unlikely[:, -1] = False
        scores = scores.masked_fill(unlikely.scatter(1, order, unlikely), -math.inf)
    return tokens, scores.softmax(-1)


def pick(logits: Tensor, settings: Settings, draws: Sequence[list[float]]) -> list[list[int]]:
    """Turn each row's uniform draws from (0, 1] into as many tokens."""
    tokens, probabilities = distribution(logits, settings)
    cumulative = probabilities.cumsum(-1)
    totals = cumulative[:, -1:]
    if not totals.isfinite().all():
        raise EttcError(
            f"the model's logits are not numbers: try a dtype other than {logits.dtype}"
        )
    width = max(map(len, draws))
    points = totals.new_tensor([row + [1.0] * (width - len(row)) for row in draws]) * totals
    picked = tokens.gather(1, torch.searchsorted(cumulative, points)).tolist()
    return [row[: len(wanted)] for row, wanted in zip(picked, draws, strict=True)]


def _top_k(logits: Tensor, settings: Settings) -> tuple[Tensor, Tensor]:
    """Keep the k best logits and all that tie with the last, which in bfloat16 is common."""
    if settings.greedy:
        return logits.max(-1, keepdim=True)
    k, vocabulary = settings.top_k, logits.shape[-1]
    if not 0 < k < vocabulary:
        return logits, torch.arange(vocabulary, device=logits.device).expand_as(logits)
    width = k + 30
    while True:
        scores, tokens = logits.topk(min(width, vocabulary))
        kth = scores[:, k - 1 : k]
        if width >= vocabulary or not (scores[:, -1:] == kth).any():
            break
        width *= 2
    tokens, order = tokens.sort()
    return scores.masked_fill(scores < kth, -math.inf).gather(1, order), tokens
