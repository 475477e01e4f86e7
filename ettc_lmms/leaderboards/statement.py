"""What a leaderboard must be told about a submission."""

import json
from collections.abc import Iterator, Sequence
from textwrap import fill, indent

from ettc_lmms import __version__
from ettc_lmms.leaderboards.entries import Entry
from ettc_lmms.runs import Experiment

_RULES = {
    "ettc": "the majority answer of the member whose samples have the lowest entropy",
    "voting": "the majority of the members' own majority answers",
    "pooled": "the majority answer of all members' samples together",
}


def statement(experiment: Experiment, rule: str, entries: Sequence[Entry], note: str) -> str:
    """Return the statement, as plain text."""
    header, votes = experiment.header, experiment.votes
    versions = ", ".join(f"{name} {version}" for name, version in header["versions"].items())
    right, unanswered = sum(bool(e.right) for e in entries), sum(e.vote is None for e in entries)
    score = f"{right:,} right, {right / len(entries):.2%}" if votes.labelled else "no labels"
    prompt = "\n\n".join(filter(None, [header["system"], header["prompt"]]))
    paragraphs = [
        f"{experiment.title}: {len(entries):,} questions, {score}; {unanswered:,} unanswered.",
        _method(experiment),
        f"Rule: {rule}, which takes {_RULES[rule]}. Tie rule: {experiment.ties}. It uses no "
        "labels. Answers were extracted by rules, with no judge model.",
    ]
    closing = [
        f"{note} `responses.jsonl` has each answer, and a response that gave it.",
        *experiment.notes,
        f"Run on {header['date']}, on {header['source']}, with {versions}. "
        f"These files were written by ettc-lmms {__version__}.",
    ]
    blocks = [
        *(fill(each, 100) for each in paragraphs),
        "\n".join(["Members:", *_members(experiment)]),
        f"Prompt{', after a system prompt' if header['system'] else ''}:\n{indent(prompt, '  ')}",
        *(fill(each, 100) for each in closing),
    ]
    return "\n\n".join(blocks) + "\n"


def _method(experiment: Experiment) -> str:
    members, most = len(experiment.votes.members), int(experiment.votes.drawn.sum(1).max())
    if most == 1:
        return "This is one model, with one response a question."
    who = f"an ensemble of {members} models" if members > 1 else "one model, sampled repeatedly"
    return (
        f"This is {who}: each answer was selected from up to {most} responses. It is not "
        "comparable with one response of one model, and must be listed as what it is."
    )


def _members(experiment: Experiment) -> Iterator[str]:
    for name, drawn in zip(experiment.votes.members, experiment.votes.drawn.T, strict=True):
        counts = " to ".join(map(str, dict.fromkeys([drawn.min(), drawn.max()])))
        yield f"  {name}: {counts} samples a question"
        facts = experiment.header["members"][name]
        yield from (
            f"    {k}: {json.dumps(facts.get(k))}" for k in ("identity", "settings", "seed")
        )
