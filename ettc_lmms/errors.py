"""The one error type that users are meant to read."""


class EttcError(Exception):
    """Bad input or a failed run. The message names the cause and holds no secret."""
