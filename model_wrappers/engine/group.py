"""Samples of one prompt that advance together, with the cache of their own tokens."""

from collections.abc import Sequence

import torch
from torch import Tensor
from transformers import RepetitionPenaltyLogitsProcessor

from .branches import Branches
from .prefix import Prefix

CHUNK = 32
"""A row's cache grows by this many tokens at a time."""


class Group(Branches):
    """All rows have the same prompt and the same length, so attention needs no mask.

    Attributes:
        places: How many rows the cache has room for. Finished samples give theirs up as it grows.
    """

    def __init__(self, prefix: Prefix, samples: Sequence[int]) -> None:
        super().__init__(prefix.request, samples)
        self.prefix = prefix
        self.places = len(samples)
        self._own: dict[int, Tensor] = {}  # by layer: 2 x places x heads x tokens x head size

    def follow_rows(self) -> None:
        """Bring the cache into line with rows that have forked or finished, and make room."""
        filled = self.length - 1
        for place, row in enumerate(self.rows):  # a row that moves takes no parent's place
            if row.parent != place:
                for own in self._own.values():
                    own[:, place, :, :filled] = own[:, row.parent, :, :filled]
        if filled % CHUNK == 0:
            self.places, rows = len(self.samples), len(self.rows)
            for layer, own in self._own.items():
                self._own[layer] = self._room(own)
                self._own[layer][:, :rows, :, :filled] = own[:, :rows]

    def own(self, layer: int, key: Tensor) -> tuple[Tensor, tuple[int, int]]:
        """Return a layer's cache, and the span that the latest token sees, its own place last."""
        if layer not in self._own:
            self._own[layer] = self._room(key)
        length = self.length
        seen = min(length, self.prefix.layers[layer].window or length)
        return self._own[layer], (length - seen, length)

    def _room(self, like: Tensor) -> Tensor:
        heads, _, size = like.shape[-3:]
        return like.new_empty(2, self.places, heads, self.length - 1 + CHUNK, size)

    def prompt(self, layer: int) -> tuple[Tensor, Tensor] | None:
        """Return the prompt's keys and values that the latest token sees, if any."""
        keys, values, window, _ = self.prefix.layers[layer]
        if window is None:
            return keys, values
        seen = window - self.length
        return (keys[:, :, -seen:], values[:, :, -seen:]) if seen > 0 else None

    def penalised(self, logits: Tensor) -> Tensor:
        """Apply the repetition penalty, over the prompt and each row's tokens."""
        penalty = self.request.settings.repetition_penalty
        if penalty == 1:
            return logits
        prompt = self.prefix.tokens.expand(len(self.rows), -1)
        history = torch.cat([prompt, prompt.new_tensor([row.tokens for row in self.rows])], 1)
        penalised: Tensor = RepetitionPenaltyLogitsProcessor(float(penalty))(
            history, logits.float()
        )
        return penalised
