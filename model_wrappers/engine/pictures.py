"""Encoded pictures, kept for later prompts: TQA asks several questions about each diagram."""

import hashlib
from collections import OrderedDict
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import replace
from functools import wraps
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from .memory import free_bytes

_MOST_BYTES = 256 * 2**20
_MOST_SHARE = 0.05
"""Of free memory."""


class Pictures:
    """What a model's vision tower gave for the pixels that it was shown last."""

    def __init__(self, model: Any) -> None:
        self._owner = model.base_model
        self._room = min(_MOST_BYTES, _MOST_SHARE * free_bytes(model.device))
        self._kept: OrderedDict[bytes, Any] = OrderedDict()

    @contextmanager
    def remembered(self) -> Generator[None, None, None]:
        """Spare the tower the pixels that it has seen, for the length of a `with` block."""
        encode = getattr(self._owner, "get_image_features", None)
        if encode is None:
            yield
            return

        @wraps(encode)  # `generate` reads the signature
        def recall(*given: Any, **named: Any) -> Any:
            key = _digest([given, sorted(named.items())])
            if key not in self._kept:
                outputs = encode(*given, **named)
                self._kept[key] = replace(outputs, last_hidden_state=None, hidden_states=None)
                self._room -= _size(self._kept[key])
            self._kept.move_to_end(key)
            features = self._kept[key]
            while self._room < 0:
                self._room += _size(self._kept.popitem(last=False)[1])
            return features

        self._owner.get_image_features = recall
        try:
            yield
        finally:
            del self._owner.get_image_features


def _digest(arguments: Any) -> bytes:
    digest = hashlib.sha256()
    for value in tree_leaves(arguments):
        if isinstance(value, Tensor):
            digest.update(repr((value.shape, value.dtype)).encode())
            digest.update(value.cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
        else:
            digest.update(f"{value!r},".encode())
    return digest.digest()


def _size(features: Any) -> int:
    return sum(leaf.nbytes for leaf in tree_leaves(features) if isinstance(leaf, Tensor))
