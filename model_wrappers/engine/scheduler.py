"""Which samples run at each step: as many as the rows and the memory allow."""

import math
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from .branches import advance
from .group import CHUNK, Group
from .memory import free_bytes, out_of_memory
from .pictures import Pictures
from .prefix import Prefix, prefill
from .request import Finished, Request
from .step import step

_ROWS = {"cuda": 512}
_OTHER_ROWS = 256
"""Rows a step beyond which there is little to gain."""
_CACHE_SHARE = 0.6
"""Of free memory. The rest is for reading the next prompt."""
_BYTES_A_LOGIT = 32
"""What the sampler needs at worst, with top-k off."""


class Scheduler:
    """Keeps a batch full, from requests of one kind.

    Memory is counted in cached tokens. Each sample is promised room for `horizon` tokens, and
    takes it only as it grows. If replies outgrow the memory, the horizon doubles and the newest
    groups start over later, which their seeds make harmless.
    """

    def __init__(self, model: Any, max_rows: int | None, pictures: Pictures) -> None:
        self.model = model
        self.max_rows = max_rows or _ROWS.get(model.device.type, _OTHER_ROWS)
        self.pictures = pictures
        self.running: list[Group] = []
        self.waiting: deque[tuple[Prefix, Sequence[int]]] = deque()
        self.horizon = 256
        self.capacity = math.inf
        self.token_bytes = 0

    def run(self, requests: Iterator[Request]) -> Iterator[Finished]:
        """Yield every sample of the requests."""
        for request in requests:
            while not self._read(request):
                yield from self._drain()
                self.capacity *= 0.8
            yield from self._admit()
            while self.waiting or self._rows() >= self.max_rows:
                yield from self._step()
                yield from self._admit()
        yield from self._drain()

    def _drain(self) -> Iterator[Finished]:
        while self.running or self.waiting:
            yield from self._step()
            yield from self._admit()

    def _read(self, request: Request) -> bool:
        """Prefill and queue a request. False means that it needs the batch's memory."""
        try:
            with self.pictures.remembered(self.model):
                prefix = prefill(self.model, request)
        except torch.OutOfMemoryError:
            if not self.running:
                raise out_of_memory(request) from None
            return False
        if not self.token_bytes:
            self._measure(prefix)
        self.waiting.append((prefix, range(len(request.seeds))))
        return True

    def _measure(self, prefix: Prefix) -> None:
        """Find how many tokens fit on the tightest of the model's devices."""
        sizes: Counter[torch.device] = Counter()
        for layer in prefix.layers.values():
            sizes[layer.keys.device] += 2 * layer.keys[:, :, 0].nbytes
        self.token_bytes = sizes.total()
        self.capacity = _CACHE_SHARE * min(free_bytes(at) / size for at, size in sizes.items())

    def _admit(self) -> Iterator[Finished]:
        """Start waiting samples: a whole request, or a part if the batch is under half full."""
        while self.waiting:
            prefix, samples = self.waiting[0]
            rows = self._rows()
            affordable = int((self.capacity - self._promised()) / self._promise(prefix, 0))
            count = min(len(samples), self.max_rows - rows, max(affordable, 0 if rows else 1))
            if count < min(len(samples), rows):
                return
            self.waiting.popleft()
            if samples[count:]:
                self.waiting.appendleft((prefix, samples[count:]))
            group = Group(prefix, samples[:count])
            self.running.append(group)
            yield from self._advance([group], prefix.logits)

    def _step(self) -> list[Finished]:
        longest = max((group.length for group in self.running), default=0)
        if longest > self.horizon and self._promised() > self.capacity:
            self.horizon = 2 * longest
            while self._rows() > 1 and self._promised() > self.capacity:
                self._start_over(self.running[-1])
        if not self.running:
            return []
        try:
            logits = step(self.model, self.running)
        except torch.OutOfMemoryError:
            if self._rows() == 1:
                raise out_of_memory(self.running[0].request) from None
            self.capacity = 0.7 * min(self.capacity, self._promised())
            while self.running:  # the pass stopped halfway through their caches
                self._start_over(self.running[-1])
            return []
        return self._advance(self.running, logits)

    def _advance(self, groups: Sequence[Group], logits: Tensor) -> list[Finished]:
        if any(group.request.settings.repetition_penalty != 1 for group in groups):
            parts = logits.split_with_sizes([len(group.rows) for group in groups])
            logits = torch.cat([g.penalised(part) for g, part in zip(groups, parts, strict=True)])
        finished = advance(groups, logits)
        self.running = [group for group in self.running if group.rows]
        return finished

    def _start_over(self, group: Group) -> None:
        self.running.remove(group)
        self.waiting.appendleft((group.prefix, group.samples))

    def _rows(self) -> int:
        """Count samples, since each may fork into a row of its own."""
        return sum(len(group.samples) for group in self.running)

    def _promise(self, prefix: Prefix, length: int) -> float:
        """Return the tokens set aside for one sample that has `length` so far."""
        tokens = min(max(self.horizon, length), prefix.request.settings.max_new_tokens) + CHUNK
        return tokens + prefix.logits.numel() * _BYTES_A_LOGIT / self.token_bytes

    def _promised(self) -> float:
        prefixes = {group.prefix for group in self.running} | {each for each, _ in self.waiting}
        return sum(prefix.nbytes for prefix in prefixes) / self.token_bytes + sum(
            group.places * self._promise(group.prefix, group.length) for group in self.running
        )
