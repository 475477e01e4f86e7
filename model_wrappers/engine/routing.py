"""Send each request down the fastest path that is right for it."""

from collections.abc import Generator, Iterable
from itertools import groupby
from typing import Any

from ettc_lmms.errors import EttcError

from . import plain
from .architectures import batch_kind
from .cpu import tune_for_cpu
from .pictures import Pictures
from .request import Finished, Request
from .scheduler import Scheduler


def generate(
    model: Any,
    requests: Iterable[Request],
    *,
    max_rows: int | None = None,
    pictures: Pictures | None = None,
) -> Generator[Finished, None, None]:
    """Yield every sample of every request, each as soon as it is done.

    Requests are read lazily, on the calling thread, and may use the model meanwhile. On a CPU its
    weights are repacked for good. `max_rows` is the most rows a step; memory may allow fewer.
    `pictures` carries encoded pictures from one call to the next, with the same weights.
    """
    if max_rows is not None and max_rows < 1:
        raise EttcError(f"the batch size must be 1 or more, not {max_rows}")
    wanted = (request for request in requests if request.seeds)
    tune_for_cpu(model)
    for kind, alike in groupby(wanted, lambda request: batch_kind(model, request.inputs)):
        if kind is None:
            yield from plain.run(model, alike, max_rows)
        else:
            yield from Scheduler(model, max_rows, pictures or Pictures()).run(alike)
