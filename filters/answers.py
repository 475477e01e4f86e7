"""Extraction, voting and ETTC as steps of a task's `filter_list`.

A question's responses are a list with one item a sample: a string, or from an ensemble a list with
one string a member. An answer is an option's letter, and "" an abstention.
"""

import ast
from collections.abc import Callable, Sequence
from contextlib import suppress
from string import ascii_uppercase
from typing import Any, ClassVar

from ettc_lmms.errors import EttcError
from ettc_lmms.extraction import extract
from ettc_lmms.scoring.rules import RULES
from ettc_lmms.scoring.votes import ABSTAINED, Ballot, Votes, distinct, open_answers

from .alignment import Docs

Options = str | Sequence[str] | Callable[[Any], Sequence[str]]
"""A column's name, a list that holds for all docs, or a function of the doc."""

_NO_ANSWER = ("", "[invalid]")  # the second is what the harness's `regex` filter gives


class ExtractFilter:
    """Replaces each response with the letter of the option that it commits to."""

    reads_ensembles = True

    def __init__(self, options: Options, lettered: bool = True) -> None:
        self.options, self.lettered = options, lettered

    def apply(self, resps: Sequence[Any], docs: Docs) -> list[Any]:
        """Keep the responses' shape."""
        options = _options(self.options, docs)
        return [self._letters(*question) for question in zip(resps, options, strict=True)]

    def _letters(self, responses: Any, options: Sequence[str]) -> Any:
        if not isinstance(responses, str):
            return [self._letters(response, options) for response in responses]
        index = extract(responses, options, lettered=self.lettered)
        return "" if index is None else ascii_uppercase[index]


class _RuleFilter:
    """Reduces a question's answers to one. Without `options`, they are compared as strings."""

    reads_ensembles = True
    rule: ClassVar[str]

    def __init__(self, options: Options | None = None) -> None:
        self.options = options

    def apply(self, resps: Sequence[Any], docs: Docs) -> list[str]:
        """Return one answer a question."""
        options = _options(self.options, docs) if self.options else [None] * len(docs)
        questions = [_ballot(*each) for each in zip(docs.doc_ids, resps, options, strict=True)]
        chosen = RULES[self.rule](Votes.collect(ballot for ballot, _ in questions))
        return [
            "" if answer == ABSTAINED else labels[answer]
            for answer, (_, labels) in zip(chosen, questions, strict=True)
        ]


class VotingFilter(_RuleFilter):
    """The majority of the members' own majorities."""

    rule = "voting"


class PooledFilter(_RuleFilter):
    """One majority over all samples."""

    rule = "pooled"


class EttcFilter(_RuleFilter):
    """The answer of the member whose samples agree most."""

    rule = "ettc"


FILTERS = {
    "ettc_extract": ExtractFilter,
    "ettc_voting": VotingFilter,
    "ettc_pooled": PooledFilter,
    "ettc_select": EttcFilter,
}


def _ballot(doc_id: int, samples: Any, options: Sequence[str] | None) -> tuple[Ballot, list[str]]:
    """Return a question's ballot, and the text for each answer's number."""
    if isinstance(samples, str):
        raise EttcError("a voting filter needs all samples: put no `take_first` before it")
    rows = [[sample] if isinstance(sample, str) else sample for sample in samples]
    answers = {
        str(member): [None if text.strip() in _NO_ANSWER else text.strip() for text in texts]
        for member, texts in enumerate(zip(*rows, strict=True))
    }
    if options is None:
        return Ballot.open(str(doc_id), None, answers), open_answers(answers)
    indexes: dict[str | None, int] = {ascii_uppercase[i]: i for i in range(len(options))}
    if long := next((answer for answer in open_answers(answers) if len(answer) > 1), None):
        raise EttcError(f"{long[:40]!r} is no letter: put `ettc_extract` before the voting filter")
    votes = {member: [indexes.get(text) for text in texts] for member, texts in answers.items()}
    stripped = [option.strip() for option in options]
    letters = [ascii_uppercase[stripped.index(text)] for text in distinct(options)]
    return Ballot.multiple_choice(str(doc_id), options, None, votes), letters


def _options(source: Options, docs: Docs) -> list[list[str]]:
    found: Sequence[Any]
    if callable(source):
        found = [source(doc) for doc in docs]
    elif not isinstance(source, str):
        found = [source] * len(docs)
    elif source in docs.names():
        found = docs.column(source)
    else:
        raise EttcError(f"there is no column {source!r} of options, only {docs.names()}")
    return [_as_list(options) for options in found]


def _as_list(options: Any) -> list[str]:
    with suppress(SyntaxError, ValueError):  # MMMU and CSV files write a list as text
        options = ast.literal_eval(options)
    if not isinstance(options, list | tuple) or not options:
        raise EttcError(f"a question's options must be a list, not {options!r}")
    texts = ["" if option is None else str(option) for option in options]
    while len(texts) > 1 and not texts[-1].strip():  # padding
        texts.pop()
    if len(texts) > len(ascii_uppercase):
        raise EttcError(f"a question has {len(texts)} options, and the letters end at Z")
    return texts
