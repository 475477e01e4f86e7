"""What a task and a model share about one question, beyond what the harness passes between them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ettc_lmms.sampling.jobs import Prompt, Sample

SHEET = "ettc_sheet"
"""Its key in the metadata of a harness request."""


class Entry(NamedTuple):
    """One member's samples for a question.

    Attributes:
        about: The member's `identity`, `settings` and `seed`, for the results.
        reused: How many of the samples came from the store.
    """

    samples: list[Sample]
    about: Mapping[str, Any]
    reused: int = 0


class Poll(NamedTuple):
    """What a budget needs to turn a question's samples into votes while they are being drawn."""

    task: str
    id: str
    options: Sequence[str]
    lettered: bool
    ties: Literal["hash", "first"]


@dataclass(eq=False)
class Sheet:
    """A question as the task asks it, with an entry for each member to fill in.

    Attributes:
        label: Names the question in error messages.
        prompt: Builds the prompt, so that pictures stay on disk until they are needed.
        samples: How many are wanted from each member.
        gen_kwargs: The task's own, which a member's override.
        overrides: Those of the command line, which override a member's.
        poll: None where the task allows no budget.
        budget: What a budget decided, as `Record.budget` holds it.
    """

    label: str
    prompt: Callable[[], Prompt]
    samples: int
    gen_kwargs: Mapping[str, Any]
    overrides: Mapping[str, Any] = field(default_factory=dict)
    longest_option: int = 0
    poll: Poll | None = None
    entries: dict[str, Entry] = field(default_factory=dict)
    budget: Mapping[str, Any] = field(default_factory=dict)


def is_padding(request: Any) -> bool:
    """Whether the harness made this request only to even out the ranks."""
    return bool(request.metadata.get("__padding_only__"))
