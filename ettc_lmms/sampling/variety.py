"""Catching a member that does not sample: its entropy is 0, so it would win every question."""

from collections.abc import Sequence

from ettc_lmms.errors import EttcError
from ettc_lmms.sampling.jobs import Sample

LONG = 60
"""Characters beyond a bare answer, past which sampling should not repeat itself every time."""
QUESTIONS = 3
REPEATS = 45


class NeverVariesError(EttcError):
    """A member's samples are copies of one response."""


class Variety:
    """Watches one member's questions until two of its samples differ."""

    def __init__(self) -> None:
        self.varied = False
        self._questions = 0
        self._repeats = 0

    def see(self, samples: Sequence[Sample], longest_option: int = 0) -> None:
        """Take one question's samples. Identical short answers are confidence, not evidence."""
        self.varied = self.varied or len({sample.text for sample in samples}) > 1
        if self.varied or len(samples) < 2 or len(samples[0].text) < longest_option + LONG:
            return
        self._questions += 1
        self._repeats += len(samples) - 1
        if self._questions >= QUESTIONS and self._repeats >= REPEATS:
            raise NeverVariesError(
                f"it never varies: its {len(samples)} responses were identical on each of "
                f"{self._questions} questions. It is decoding greedily or reusing one seed, "
                "whatever the sampling settings ask for"
            )
