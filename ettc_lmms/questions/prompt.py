"""The text that a model is asked. The two closing instructions are the paper's authors' wording."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import NamedTuple

from ettc_lmms.extraction import clashes

from .question import OfficialQuestion, Question, ShippedQuestion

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
    """Return the prompt for a question. That of a leaderboard's split is always its own.

    Args:
        question: The question to ask.
        direct: Ask for the answer alone, not for a chain of thought.
        authors: Render as the paper's authors do: the benchmark's untidied words without the
            hint, and no letters added to the options of a question with a picture.
        pictured: Whether the question has a picture. Give it if its images were left out.
    """
    if isinstance(question, OfficialQuestion):
        return Rendered(question.prompt, lettered=True)
    if not authors:
        lettered = not clashes(question.options)
        lines = _lines(question.options, "({}) " if lettered else "")
        return Rendered(_layout(question.hint, question.text, lines, direct), lettered)
    text, options = question.text, question.options
    if isinstance(question, ShippedQuestion):
        text, options = question.shipped_text, question.shipped_options
    marked = not (question.images if pictured is None else pictured)
    lines = _lines(options, "[{}] " if marked else "")
    return Rendered(_layout("", text, lines, direct), lettered=marked or not options)


def template(direct: bool, authors: bool = False) -> str:
    """Return a record of the prompt, for result files."""
    if authors:
        options = "{options: bare; '[A] text' without a picture; left in MMStar's questions}"
        return _layout("", "{question as shipped}", options, direct)
    options = "{options: '(A) text', or bare where a letter could be taken for an option}"
    return _layout("{hint, if any}", "{question}", options, direct)


def _lines(options: Sequence[str], marker: str) -> str:
    return "\n".join(
        marker.format(ascii_uppercase[index]) + option for index, option in enumerate(options)
    )


def _layout(hint: str, question: str, options: str, direct: bool) -> str:
    context = f"Context: {hint}\n" if hint else ""
    listed = f"\nOptions:\n{options}" if options else ""
    instruction = _DIRECT if direct else _CHAIN_OF_THOUGHT
    return f"{context}Question: {question}{listed}\n\n{instruction}"
