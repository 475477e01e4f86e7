"""A benchmark row in the one shape that everything else reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Question:
    """One multiple-choice question.

    Attributes:
        id: The benchmark's own id, unique within it.
        text: The question, without its options or image placeholders.
        options: The options' texts, without markers.
        gold: The index of the right option.
        images: Encoded image files, as the benchmark ships them.
        hint: Context that the benchmark gives beside the question.
        categories: The benchmark's own groupings, such as `{"subject": "algebra"}`.
    """

    id: str
    text: str
    options: tuple[str, ...]
    gold: int
    images: tuple[bytes, ...] = field(default=(), repr=False)
    hint: str = ""
    categories: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class ShippedQuestion(Question):
    """A question that also keeps its benchmark's untidied words, which the authors' prompt uses.

    Attributes:
        shipped_text: The question, with its placeholders and any options written inside it.
        shipped_options: The options, or none where they are written inside the question.
    """

    shipped_text: str = field(repr=False)
    shipped_options: tuple[str, ...] = field(repr=False)
