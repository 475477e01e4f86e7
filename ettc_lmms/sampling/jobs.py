"""The contract between the ensemble and its back ends: jobs in, samples out."""

from collections.abc import Generator, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from ettc_lmms.sampling.settings import Settings


@dataclass(frozen=True)
class Prompt:
    """One user turn.

    Attributes:
        parts: Texts and encoded images, in order. Show an image as `images.decode` gives it.
        system: The system prompt, or "" for the model's own default.
    """

    parts: tuple[str | bytes, ...] = field(repr=False)
    system: str = ""


@dataclass(frozen=True, eq=False)
class Job:
    """The samples still wanted for one prompt. Jobs compare and hash by identity.

    Attributes:
        label: Names the question in error messages.
        seed: Below 2**31. Sample `number` is drawn with the seed `seed + number`, as engines do
            for the choices of one request.
        numbers: The wanted sample numbers, ascending, perhaps with gaps.
    """

    label: str
    prompt: Prompt
    settings: Settings
    seed: int
    numbers: tuple[int, ...]


class Sample(NamedTuple):
    """One response. `tokens` and `cut_off` (it met the token limit) are None where unknown."""

    text: str
    tokens: int | None = None
    cut_off: bool | None = None


class Drawn(NamedTuple):
    """A sample, and which one it is."""

    job: Job
    number: int
    sample: Sample


class Backend(Protocol):
    """One member's way of drawing samples.

    Creating one checks its arguments and loads no model. Faults raise `EttcError`.
    """

    @property
    def pinned(self) -> bool:
        """Whether `identity` fixes the weights. If not, samples only serve to resume a run."""

    def identity(self) -> Mapping[str, Any]:
        """Return, as JSON values, all that changes this member's samples and nothing else.

        That is the back end, the weights, their precision and the preprocessing; never the batch
        size, the device's index or a secret. It goes into the store and the results.
        """

    def settings_used(self, settings: Settings) -> Mapping[str, Any]:
        """Return the `gen_kwargs` that really apply, or refuse settings that cannot.

        Asked before any member loads, as a check, and again afterwards for the results.
        """

    def draw(self, jobs: Iterable[Job]) -> Generator[Drawn, None, None]:
        """Load the model, yield each wanted sample once as soon as it is done, and free the model.

        `jobs` is lazy and never empty; only the calling thread reads it, no further ahead than
        needed. A failed request is never a sample. The model is also freed when the generator is
        closed early.
        """
