"""Encoded pictures, kept for later prompts: TQA asks several questions about each diagram."""

import hashlib
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import replace
from functools import wraps
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from .memory import free_bytes

_MOST_BYTES = 256 * 2**20
_MOST_SHARE = 0.05
"""Of free main memory."""
_LATEST = 8
"""When it is full, only this many make way in turn. The first stay: the next round starts there."""


class Pictures:
    """What a member's vision tower gave for the pixels that it was shown first and last.

    It lies in main memory, and outlasts the model for a budget's next round.
    """

    def __init__(self) -> None:
        self._room = min(_MOST_BYTES, _MOST_SHARE * free_bytes(torch.device("cpu")))
        self._kept: dict[bytes, _Features] = {}

    @contextmanager
    def remembered(self, model: Any) -> Generator[None, None, None]:
        """Spare the tower the pixels that it has seen, for the length of a `with` block."""
        owner = model.base_model
        encode = getattr(owner, "get_image_features", None)
        if encode is None:
            yield
            return

        @wraps(encode)  # `generate` reads the signature
        def recall(*given: Any, **named: Any) -> Any:
            key = _digest([model.name_or_path, given, sorted(named.items())])
            if key not in self._kept:
                self._kept[key] = _Features(encode(*given, **named))
                self._room -= self._kept[key].nbytes
            features = self._kept[key]
            while self._room < 0:
                self._room += self._kept.pop(list(self._kept)[-_LATEST:][0]).nbytes
            return features.outputs()

        owner.get_image_features = recall
        try:
            yield
        finally:
            del owner.get_image_features


class _Features:
    """The part of a tower's outputs that the language model reads."""

    def __init__(self, outputs: Any) -> None:
        used = replace(outputs, last_hidden_state=None, hidden_states=None)
        tensors, self._layout = tree_flatten(used)
        self._tensors = [(tensor.cpu(), tensor.device) for tensor in tensors]
        self.nbytes: int = sum(tensor.nbytes for tensor in tensors)

    def outputs(self) -> Any:
        return tree_unflatten([tensor.to(at) for tensor, at in self._tensors], self._layout)


def _digest(arguments: Any) -> bytes:
    digest = hashlib.sha256()
    for value in tree_leaves(arguments):
        if isinstance(value, Tensor):
            digest.update(repr((value.shape, value.dtype)).encode())
            digest.update(value.cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
        else:
            digest.update(f"{value!r},".encode())
    return digest.digest()
