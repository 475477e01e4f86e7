"""What goes into the engine, and what comes out."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ettc_lmms.sampling.settings import Settings


@dataclass(frozen=True, eq=False)
class Request:
    """One prompt, to be answered once for each seed.

    Attributes:
        tag: Comes back with every sample. Its `str` names the request in errors.
        inputs: The processor's outputs, for a batch of one, on any device.
        settings: `until` and `extra` are the caller's business.
        eos: The tokens that end a sample.
        stop: Given a sample's tokens after each new one; true ends the sample.
    """

    tag: Any
    inputs: Mapping[str, Any] = field(repr=False)
    settings: Settings
    seeds: Sequence[int]
    eos: Collection[int]
    stop: Callable[[list[int]], bool] | None = None


class Finished(NamedTuple):
    """The sample for `seeds[index]`, without its eos. `cut_off`: it met the token limit."""

    tag: Any
    index: int  # type: ignore[assignment]  # hides tuple.index
    tokens: list[int]
    cut_off: bool
