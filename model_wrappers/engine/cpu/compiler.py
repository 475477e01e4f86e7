"""Setting Numba up, which only a float32 model on a CPU pays for."""

import os
from pathlib import Path

import torch
from loguru import logger
from platformdirs import user_cache_path


def compile_loops(head_size: int) -> bool:
    """Make `loops` ready to import, or say why torch must do their work here."""
    try:
        _start_numba()
        from . import loops

        loops.attention(head_size)
    except Exception as error:  # such as no libgomp, or a NumPy that is too new for Numba
        logger.info(f"ettc: sampling is slower here, since Numba cannot be used: {error}")
        return False
    return True


def _start_numba() -> None:
    """Have it work on torch's OpenMP threads. With threads of its own, both would be slow."""
    import numba
    from llvmlite.binding import get_host_cpu_name

    # Jobs on different processors may share a home, and would overwrite each other's code.
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("ettc-lmms") / "loops")
    numba.config.CACHE_DIR = str(folder / get_host_cpu_name())
    numba.config.THREADING_LAYER = "omp"
    threads = torch.get_num_threads()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    torch.set_num_threads(threads)  # Numba has set OpenMP's to all cores
    if numba.config.DISABLE_JIT or numba.threading_layer() != "omp":
        raise RuntimeError("it is switched off, or already runs on other threads")
