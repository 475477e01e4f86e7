"""The state of the process while a wrapper lives: its environment, its rank and its output."""

import inspect
import os
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import torch
from accelerate import Accelerator
from lmms_eval.models.model_utils import gen_metrics, progress
from loguru import logger
from tqdm import tqdm

from ettc_lmms.sampling.secrets import Secrets


@contextmanager
def environment(values: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables, and give just those their old values back."""
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def own_device(device: str | None) -> str | None:
    """Return the device for this process: among several ranks, "cuda" is the rank's own GPU."""
    on_gpu = device is None or device.startswith("cuda")
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or not on_gpu or not torch.cuda.is_available():
        return device
    index = int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count()
    torch.cuda.set_device(index)
    return device and f"cuda:{index}"


@contextmanager
def alone() -> Iterator[None]:
    """Keep a wrapper from waiting for other ranks, which may never build it."""
    with (
        patch.multiple(
            Accelerator, prepare=_place, prepare_model=_place, wait_for_everyone=lambda _: None
        ),
        environment({"ACCELERATE_USE_FSDP": "false"}),  # Or only rank 0 reads the weights.
    ):
        yield


def _place(accelerator: Any, model: Any, *_: Any, **__: Any) -> Any:
    """Do what a rank needs of `Accelerator.prepare` for inference, without DDP or FSDP."""
    loaded_in_place = any(weight.device.type != "cpu" for weight in model.parameters())
    return model if loaded_in_place else model.to(accelerator.device)


@contextmanager
def discreet(wrapper: type, secrets: Secrets) -> Iterator[None]:
    """Silence the bars and figures that a wrapper prints on each call, and hide keys in its log."""
    with ExitStack() as stack:
        for module in {progress, *map(inspect.getmodule, wrapper.__mro__)}:
            if isinstance(getattr(module, "tqdm", None), type):
                stack.enter_context(patch.object(module, "tqdm", _Unseen))
        for name in (gen_metrics.__name__, progress.__name__):
            logger.disable(name)
            stack.callback(logger.enable, name)
        # Or the results would report the speed of rehearsals, which generate nothing.
        stack.enter_context(
            patch.object(gen_metrics, "_THROUGHPUT_METRICS_HISTORY", deque(maxlen=0))
        )
        stack.enter_context(patch("loguru.logger._core.patcher", secrets.hide_in_log))
        yield


class _Unseen(tqdm):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options | {"disable": True})
