"""Logits to tokens, with transformers' distribution and the caller's random numbers."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from ettc_lmms.errors import EttcError
from ettc_lmms.sampling.settings import Settings

_FOLD = 16


def distribution(logits: Tensor, settings: Settings) -> tuple[Tensor, Tensor]:
    """Return each row's candidate tokens, ascending, and their probabilities (some may be 0)."""
    tokens, probabilities = _candidates(logits, settings)
    if settings.top_p == 1:
        return tokens, probabilities
    falling, order = probabilities.sort(descending=True, stable=True)
    kept = falling.masked_fill(falling.cumsum(-1) - falling >= settings.top_p, 0)
    return tokens, kept.scatter(1, order, kept / kept.sum(-1, keepdim=True))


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


def _candidates(logits: Tensor, settings: Settings) -> tuple[Tensor, Tensor]:
    """Apply temperature and top-k, and drop most of what top-p will: sorting it all is slow."""
    k, vocabulary = settings.top_k, logits.shape[-1]
    if settings.greedy:
        best, tokens = logits.max(-1, keepdim=True)
        return tokens, best.float().softmax(-1)
    if 0 < k < vocabulary:  # all that tie with the k-th stay, which in bfloat16 is common
        tokens, best = _best(logits, k + 30, lambda top: top[:, -1] == top[:, k - 1])
        best = best.masked_fill(best < best.topk(k).values[:, -1:], -math.inf)
        return tokens, (best.float() / settings.temperature).softmax(-1)
    probabilities = (logits.float() / settings.temperature).softmax(-1)
    if settings.top_p == 1:
        return torch.arange(vocabulary, device=logits.device).expand_as(logits), probabilities
    return _best(
        probabilities, 256, lambda top: (top * (top > top[:, -1:])).sum(-1) < settings.top_p
    )


def _best(values: Tensor, width: int, too_few: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
    """Return the tokens, ascending, of enough of the largest values, and those values."""
    top, tokens = _top(values, min(width, values.shape[-1]))
    if width < values.shape[-1] and too_few(top).any():
        return _best(values, 4 * width, too_few)
    tokens, order = tokens.sort()
    return tokens, top.gather(1, order)


def _top(values: Tensor, width: int) -> tuple[Tensor, Tensor]:
    """`topk`, but quicker: folded into columns, the largest values lie in the columns that lead."""
    columns, left_over = divmod(values.shape[-1], _FOLD)
    if left_over or columns < 4 * width:
        return values.topk(width)
    leading = values.reshape(-1, _FOLD, columns).amax(1).topk(width, sorted=False).indices
    starts = torch.arange(0, values.shape[-1], columns, device=values.device)
    tokens = (starts[:, None] + leading[:, None]).flatten(1)
    top, places = values.gather(1, tokens).topk(width)
    return top, tokens.gather(1, places)
