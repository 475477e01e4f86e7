"""One real response to stand for an ensemble, where a scorer expects one model."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from ettc_lmms.errors import EttcError
from ettc_lmms.extraction import extract
from ettc_lmms.open_answers import extract_open, group
from ettc_lmms.runs.formats.prompt_options import options_in
from ettc_lmms.scoring.rules import RULES, entropy, member_votes
from ettc_lmms.scoring.votes import ABSTAINED, Ballot, Votes

Responses = Mapping[str, Sequence[str]]
"""Each member's samples for one question."""


def require_rule(rule: object) -> str:
    """Return the name of a rule that needs no labels, or refuse it."""
    if not isinstance(rule, str) or rule not in RULES:
        raise EttcError(f"rule must be one of {', '.join(RULES)}, not {rule!r}")
    return rule


def select(id: str, prompt: str, responses: Responses, rule: str = "ettc") -> str:
    """Return a response that gives the rule's answer, from a member that the rule selected.

    Of several, it is the most frequent, then the shortest, which a scorer is least likely to
    misread. Where no response has an answer, all are candidates. The order of members and samples
    never matters: the question's `id` settles ties. Answers are compared as the lettered options
    that `prompt` lists, or else as open answers.
    """
    candidates = [text for texts in responses.values() for text in texts]
    if len(set(candidates)) > 1:
        candidates = _backing(_ballot(id, prompt, responses), responses, rule) or candidates
    counts = Counter(candidates)
    return min(counts, key=lambda text: (not text.strip(), -counts[text], len(text), text))


def _ballot(id: str, prompt: str, responses: Responses) -> Ballot:
    texts = list({text for cast in responses.values() for text in cast})
    if options := options_in(prompt):
        chosen = {text: extract(text, options) for text in texts}
        # If no response chooses one, the list was part of an open question.
        if set(chosen.values()) != {None}:
            votes = {member: [chosen[text] for text in cast] for member, cast in responses.items()}
            return Ballot.multiple_choice(id, options, None, votes)
    named = dict(zip(texts, group([extract_open(text) for text in texts]), strict=True))
    return Ballot.open(
        id, None, {member: [named[text] for text in cast] for member, cast in responses.items()}
    )


def _backing(ballot: Ballot, responses: Responses, rule: str) -> list[str]:
    votes = Votes.collect([ballot])
    answer = RULES[rule](votes)[0]
    if answer == ABSTAINED:
        return []
    selected = (member_votes(votes)[0] == answer) | (rule == "pooled")
    if rule == "ettc":
        entropies = entropy(votes)[0]
        selected &= entropies == entropies[selected].min()
    return [
        text
        for member in np.array(votes.members)[selected]
        for text, vote in zip(responses[member], ballot.votes[member], strict=True)
        if vote == answer
    ]
