"""Where a model runs, and in what precision."""

import os
from typing import Any

import torch

from ettc_lmms.errors import EttcError

from ..engine.cpu import has_fast_bfloat16

_DTYPES = {"bfloat16": torch.bfloat16, "float16": torch.float16, "float32": torch.float32}


def choose_device(name: str | None) -> torch.device:
    """Return the device asked for, or else this rank's GPU if there is one."""
    gpus = torch.cuda.device_count()
    try:
        device = torch.device(name or ("cuda" if gpus else "cpu"))
    except RuntimeError:
        raise EttcError(f"unknown device {name!r}: use cpu, cuda or cuda:N") from None
    if device.type != "cuda":
        return device
    if (device.index or 0) >= gpus:
        raise EttcError(f"device {name} was asked for, but torch sees {gpus} GPUs")
    rank = int(os.environ.get("LOCAL_RANK", 0))
    return torch.device("cuda", rank % gpus) if device.index is None else device


def choose_dtype(name: str | None, config: Any, device: torch.device) -> torch.dtype:
    """Return the precision asked for, or else the checkpoint's unless it is slow on this CPU."""
    if name not in (None, "auto"):
        if (dtype := _DTYPES.get(str(name).removeprefix("torch."))) is None:
            raise EttcError(f"dtype must be auto, {', '.join(_DTYPES)}, not {name!r}")
        return dtype
    own: torch.dtype = config.dtype or config.get_text_config().dtype or torch.float32
    fast = device.type != "cpu" or (own == torch.bfloat16 and has_fast_bfloat16())
    return own if fast else torch.float32
