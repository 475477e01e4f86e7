"""What passes between the back end and its engine's process."""

from typing import Any, NamedTuple

from ettc_lmms.sampling.jobs import Sample

from ..messages import Messages


class Request(NamedTuple):
    """Asks for `params["n"]` samples of one prompt."""

    key: str
    messages: Messages
    params: dict[str, Any]


class Result(NamedTuple):
    """One choice of a request: its sample, or why there is none."""

    key: str
    choice: int
    outcome: Sample | str


class Abilities(NamedTuple):
    """What the installed vLLM can do on this machine."""

    has_device: bool
    architectures: frozenset[str]
    arguments: frozenset[str]
