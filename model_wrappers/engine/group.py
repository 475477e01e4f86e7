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
    """All rows have the same prompt and the same length, so attention needs no mask."""

    def __init__(self, prefix: Prefix, samples: Sequence[int]) -> None:
        super().__init__(prefix.request, samples)
        self.prefix = prefix
        self._own: dict[int, Tensor] = {}  # by layer: 2 x rows x heads x tokens x head size

    def follow_rows(self) -> None:
        """Bring the cache into line with rows that have forked or finished."""
        parents = [row.parent for row in self.rows]
        indices: dict[torch.device, Tensor] = {}
        for layer, own in self._own.items():
            if parents == list(range(own.shape[1])):
                return
            if own.device not in indices:
                indices[own.device] = torch.tensor(parents, device=own.device)
            self._own[layer] = own.index_select(1, indices[own.device])

    def remember(self, layer: int, new: Tensor) -> Tensor:
        """Store the latest token's keys and values, and return those of the reply that it sees."""
        length, own = self.length, self._own.get(layer)
        if own is None or own.shape[3] < length:
            room = new.new_empty(*new.shape[:3], CHUNK, new.shape[4])
            own = self._own[layer] = room if own is None else torch.cat([own, room], 3)
        own.narrow(3, length - 1, 1).copy_(new)
        seen = min(length, self.prefix.layers[layer].window or length)
        return own.narrow(3, length - seen, seen)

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
