"""Free-form answers: reading them from replies, and telling which are the same."""

from ettc_lmms.open_answers.equivalence import group
from ettc_lmms.open_answers.reading import extract_open

__all__ = ["extract_open", "group"]
