"""A benchmark row in the one shape that everything else reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Question:
    """One question.

    Attributes:
        id: The benchmark's own id, unique within it.
        text: The question, without its options or image placeholders.
        options: The options' texts, without markers.
        gold: The index of the right option, or None if the question is open or has no label.
        images: Encoded image files, as the benchmark ships them.
        hint: Context that the benchmark gives beside the question.
        categories: The benchmark's own groupings, such as `{"subject": "algebra"}`.
    """

    id: str
    text: str
    options: tuple[str, ...]
    gold: int | None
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


@dataclass(frozen=True, kw_only=True)
class OfficialQuestion(Question):
    """A question of a leaderboard's split, asked and scored in its benchmark's own way.

    Attributes:
        prompt: The benchmark's own prompt.
        form: For an open question, its key in `open_answers.forms.FORMS`.
        accepted: An open question's gold answers, or the texts of further options that count as
            right. Empty without a label.
        cells: What the leaderboard's files repeat of the row, as JSON values.
    """

    prompt: str = field(repr=False)
    form: str = ""
    accepted: tuple[str, ...] = ()
    cells: Mapping[str, Any] = field(default_factory=dict, repr=False)
