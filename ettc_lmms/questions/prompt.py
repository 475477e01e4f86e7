"""The text that a model is asked. The two closing instructions are the paper's authors' wording."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import NamedTuple

from ettc_lmms.extraction import clashes

from .question import Question

_CHAIN_OF_THOUGHT = (
    "Among the given options, the answer is: (Let's think step by step, and give the answer at "
    "the end of your thought with **Answer:**.) "
)
_DIRECT = (
    "Among the given options, ONLY SIMPLY choose the correct option in a single sentence or a "
    "single word. No preamble, no explanation. "
)


class Rendered(NamedTuple):
    """A prompt, and whether it marks the options with letters."""

    text: str
    lettered: bool


def render(
    question: Question, *, direct: bool, authors: bool = False, pictured: bool | None = None
) -> Rendered:
    """Return the prompt for a question.

    Args:
        question: The question to ask.
        direct: Ask for the answer alone, not for a chain of thought.
        authors: Render as the paper's authors do: no hint, and letters only without a picture.
        pictured: Whether the question has a picture. Give it if its images were left out.
    """
    if authors:
        lettered = not (bool(question.images) if pictured is None else pictured)
        marker, hint = "[{}] ", ""
    else:
        lettered = not clashes(question.options)
        marker, hint = "({}) ", question.hint
    options = _lines(question.options, marker if lettered else "")
    return Rendered(_layout(hint, question.text, options, direct), lettered)


def template(direct: bool, authors: bool = False) -> str:
    """Return a record of the prompt, for result files."""
    if authors:
        return _layout("", "{question}", "{options: bare, or '[A] text' without a picture}", direct)
    options = "{options: '(A) text', or bare where a letter could be taken for an option}"
    return _layout("{hint, if any}", "{question}", options, direct)


def _lines(options: Sequence[str], marker: str) -> str:
    return "\n".join(
        marker.format(ascii_uppercase[index]) + option for index, option in enumerate(options)
    )


def _layout(hint: str, question: str, options: str, direct: bool) -> str:
    context = f"Context: {hint}\n" if hint else ""
    instruction = _DIRECT if direct else _CHAIN_OF_THOUGHT
    return f"{context}Question: {question}\nOptions:\n{options}\n\n{instruction}"
