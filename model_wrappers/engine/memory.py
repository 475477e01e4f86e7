"""How much memory there is for a batch, and giving it back."""

import ctypes
import gc
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil
import torch

from ettc_lmms.errors import EttcError

from .request import Request

_CGROUP_FILES = {  # by controller, for versions 2 and 1: the limit, and the statistic for its use
    "": ("memory.max", "anon"),
    "memory": ("memory.limit_in_bytes", "total_rss"),
}


def free_bytes(device: torch.device) -> int:
    """Return what this process can still allocate on a device."""
    if device.type == "cuda":
        reusable = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + reusable
    free: int = min([psutil.virtual_memory().available, *cgroup_headroom()])
    return free // int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def cgroup_headroom(root: Path = Path("/")) -> Iterator[int]:
    """Yield what is left under each limit that a container or a job scheduler has set."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controller, name = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        limit, used = _CGROUP_FILES[controller]
        own = Path(name.lstrip("/"))
        for group in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / controller / group
            with suppress(OSError, ValueError, KeyError):  # not mounted, or the limit is "max"
                stats = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield int((folder / limit).read_text()) - int(stats[used])


def out_of_memory(request: Request) -> EttcError:
    """Return the error for a request that does not fit even by itself."""
    return EttcError(
        f"out of memory on a single sample of {request.tag}: use smaller images, "
        "a lower max_new_tokens or more GPUs"
    )


def release_memory() -> None:
    """Hand what a freed model held back to the system, for the next member."""
    gc.collect()
    torch.cuda.empty_cache()
    trim_heap()


def trim_heap() -> None:
    """Hand freed main memory back to the system."""
    with suppress(OSError):  # only glibc keeps freed memory like this
        ctypes.CDLL("libc.so.6").malloc_trim(0)
