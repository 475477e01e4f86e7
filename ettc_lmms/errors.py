"""The one error type that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager


class EttcError(Exception):
    """Bad input or a failed run. The message names the cause and holds no secret."""


@contextmanager
def blaming(culprit: str) -> Iterator[None]:
    """Put the culprit's name before the message of any `EttcError`."""
    try:
        yield
    except EttcError as error:
        error.args = (f"{culprit}: {error}",)
        raise
