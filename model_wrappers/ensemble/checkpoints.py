"""Which back end runs a Hub id, a folder or a preset's member, and with what arguments."""

import math
import os
from collections.abc import Mapping
from typing import Any

import torch

from ettc_lmms.errors import EttcError
from ettc_lmms.sampling.jobs import Backend

from .. import vllm_engine
from ..native import NativeBackend
from .presets import Checkpoint

_FOR_VLLM = "vllm."
_FOR_BOTH = ("dtype", "revision", "trust_remote_code")
_PRESET_CONTEXT = 32768
"""Holds Qwen's largest picture. The models' own 128k would need a cache that often does not fit."""
_WEIGHTS_SHARE = 0.7
"""Of a GPU's memory. vLLM is given 0.8, and the rest of that is activations and the cache."""


class Options:
    """The `--model_args` other than the members. `vllm.NAME` ones are for vLLM's engine."""

    def __init__(
        self,
        arguments: Mapping[str, Any],
        device: str | None,
        rows: int | None,
        env: Mapping[str, str],
    ) -> None:
        self._native = {k: v for k, v in arguments.items() if not k.startswith(_FOR_VLLM)}
        self._vllm = {
            k.removeprefix(_FOR_VLLM): v for k, v in arguments.items() if k not in self._native
        }
        self._unused = set(arguments)
        self._choice = self._native.pop("backend", None)
        if self._choice not in (None, "transformers", "vllm"):
            raise EttcError(f"backend must be transformers or vllm, not {self._choice!r}")
        self._device, self._rows, self._env = device, rows, env

    def backend(self, checkpoint: Checkpoint) -> Backend:
        """Return vLLM if it was asked for, or for a preset that it can run; otherwise ours."""
        self._unused.discard("backend")
        arguments: dict[str, Any]
        if self._choice == "vllm" or (
            self._choice is None
            and checkpoint.gigabytes
            and self._device != "cpu"
            and vllm_engine.supports(checkpoint.pretrained)
        ):
            shared = {name: self._native[name] for name in _FOR_BOTH if name in self._native}
            self._unused -= {*shared, *(_FOR_VLLM + name for name in self._vllm)}
            # Only a config for the stock `vllm` wrapper keeps its default of running remote code.
            arguments = {"model": checkpoint.pretrained, "trust_remote_code": False}
            arguments |= {**_fitted(checkpoint), **shared, **self._vllm}
            return vllm_engine.VllmBackend(arguments, self._env)
        self._unused -= self._native.keys()
        arguments = {**checkpoint.arguments, **self._native}
        return NativeBackend(
            checkpoint.pretrained, device=self._device, batch_size=self._rows, **arguments
        )

    def require_used(self) -> None:
        """Refuse arguments that reached no member."""
        if self._unused:
            raise EttcError(
                f"no member takes {', '.join(sorted(self._unused))}: a config file's member has "
                "its own model_args, and vLLM's are written vllm.NAME"
            )


def _fitted(checkpoint: Checkpoint) -> dict[str, int]:
    """Shard a preset's model over the fewest GPUs that hold it: a small one cannot use 8."""
    if not checkpoint.gigabytes:
        return {}
    gpus = torch.cuda.device_count() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    shards = 1
    if gpus > 1:
        room = _WEIGHTS_SHARE * torch.cuda.get_device_properties(0).total_memory / 1e9
        wanted = math.ceil(math.log2(max(checkpoint.gigabytes / room, 1)))
        shards = 2 ** min(wanted, int(math.log2(gpus)))
    return {"max_model_len": _PRESET_CONTEXT, "tensor_parallel_size": shards}
