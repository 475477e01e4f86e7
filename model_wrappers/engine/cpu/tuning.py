"""Which of the faster kernels a model gets."""

from typing import Any

import torch
from platformdirs import user_cache_path
from torch import nn

from ..architectures import is_tested
from ..memory import free_bytes
from .packing import pack_all
from .tower import tune_tower


def has_fast_bfloat16() -> bool:
    """Whether this CPU multiplies bfloat16 in hardware. Without that, float32 is far faster."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def tune_for_cpu(model: Any) -> None:
    """Swap the faster kernels in for good, where they apply.

    The model computes what it did, but can no longer be saved, copied or moved.
    """
    layers = [m for m in model.modules() if type(m) is nn.Linear and "forward" not in vars(m)]
    if not (layers and is_tested(model) and _suits_packing(model)):
        return
    # Until now the weights may lie on disk.
    if 2 * sum(layer.weight.nbytes for layer in layers) > free_bytes(model.device):
        return
    pack_all(model, layers)
    if model.config.model_type in ("idefics3", "smolvlm"):
        tune_tower(model.base_model.vision_model)
    if all(weight.dtype == torch.float32 for weight in model.parameters()) and start_numba():
        from .fusing import fuse  # importing it compiles the loops

        fuse(model)


def _suits_packing(model: Any) -> bool:
    dtypes = {torch.float32, torch.bfloat16} if has_fast_bfloat16() else {torch.float32}
    return (
        torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
        and bool(torch.cpu.get_capabilities().get("avx2"))
        and all(weight.is_cpu and weight.dtype in dtypes for weight in model.parameters())
    )


def start_numba() -> bool:
    """Have Numba work on torch's OpenMP threads. With threads of its own, both would be slow."""
    import numba
    from llvmlite.binding import get_host_cpu_name

    # Jobs on different processors may share a home, and would overwrite each other's code.
    numba.config.CACHE_DIR = str(user_cache_path("ettc-lmms") / "loops" / get_host_cpu_name())
    numba.config.THREADING_LAYER = "omp"
    threads = torch.get_num_threads()
    try:
        numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    except ValueError:  # this system has no OpenMP library
        return False
    torch.set_num_threads(threads)  # Numba has set OpenMP's to all cores
    return bool(numba.threading_layer() == "omp")
