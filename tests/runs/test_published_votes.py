"""The accuracies published with the real vote files, against ours.

The published table differs from our rules in two conventions: a tie scores its expected value,
and abstentions are left out of the entropy. So `expected` restates those conventions to check the
reading, and our rules must give its outcome on every question where the conventions play no part.
"""

import math
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from ettc_lmms.runs import read
from ettc_lmms.scoring.scores import outcomes
from ettc_lmms.scoring.votes import ABSTAINED

CORPORA = [
    "aime2024_qwen3",
    "aime2024_reasoners",
    "date_understanding",
    "gpqa_diamond_reasoners",
    "hmmt2025_qwen3",
    "penguins_mcq",
    "single_emma_mini",
    "single_mathvision",
    "single_mathvista",
]
RULES = ("voting", "pooled", "ettc")


def leaders(tally):
    most = max(tally.values(), default=0)
    return [answer for answer, count in tally.items() if math.isclose(count, most)]


def entropy(tally):
    shares = sorted(count / tally.total() for count in tally.values())
    return round(-sum(p * math.log(p) for p in shares), 9)


def expected(samples, gold):
    """One question's outcomes under the published conventions."""
    tallies = [Counter(vote for vote in member if vote >= 0) for member in samples.tolist()]
    pooled, split = sum(tallies, Counter()), Counter()
    for tally in tallies:
        split.update({answer: 1 / len(leaders(tally)) for answer in leaders(tally)})
    least = min((entropy(tally) for tally in tallies if tally), default=0)
    surest = {a for tally in tallies if tally and entropy(tally) == least for a in leaders(tally)}
    winners = {"voting": split, "pooled": pooled, "ettc": {a: pooled[a] for a in surest}}
    winners |= dict(enumerate(tallies))
    return {key: (gold in leaders(t)) / max(len(leaders(t)), 1) for key, t in winners.items()}


def table(votes):
    rows = [expected(*question) for question in zip(votes.choices, votes.gold, strict=True)]
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}


def percent(values):
    return pytest.approx(100 * np.mean(values), abs=0.0501)


@pytest.fixture(params=CORPORA)
def corpus(request, shared):
    (experiment,) = read(shared / "votes" / f"{request.param}.jsonl.gz")
    text = (shared / "README.md").read_text()
    cells = re.search(rf"^\| {request.param} \| (\d+ \|.*)", text, re.MULTILINE)[1].split("|")
    own = re.search(rf"^- \*\*{request.param}\*\*: (.*)", text, re.MULTILINE)[1].split(", ")
    return experiment.votes, [cell.strip() for cell in cells], dict(map(str.split, own))


def test_counts_and_sample_accuracy_are_the_published_ones(corpus):
    votes, (questions, members, _, null, single, *_), _ = corpus
    assert votes.drawn.shape == (int(questions), int(members))
    assert float(null) == percent((votes.choices == ABSTAINED).sum() / votes.drawn.sum())
    assert float(single) == percent(outcomes(votes, supervised=False)["mean_sample"])


def test_the_published_conventions_give_the_published_accuracies(corpus):
    votes, cells, own = corpus
    found = table(votes)
    assert list(map(float, cells[6:9])) == [percent(found[rule]) for rule in RULES]
    assert [float(own[name]) for name in votes.members] == [
        percent(found[m]) for m in range(len(own))
    ]
    if cells[9]:
        first = table(replace(votes, choices=votes.choices[..., :16]))
        assert list(map(float, cells[9].split("/"))) == [percent(first[rule]) for rule in RULES]


def test_our_rules_differ_only_through_ties_and_abstentions(corpus):
    votes = corpus[0]
    ours, theirs = outcomes(votes, supervised=False), table(votes)
    tied_member = ((votes.counts == votes.counts.max(-1, keepdims=True)) & (votes.counts > 0)).sum(
        -1
    ) > 1
    abstention = (votes.choices == ABSTAINED).any((1, 2))
    # On an open question entropy is divided by ln N, which matters where members' N differ.
    rescaled = (votes.options == 0) & (np.ptp(votes.drawn, axis=1) > 0)
    apart = {
        "pooled": False,
        "voting": tied_member.any(1),
        "ettc": (tied_member.any(1) | abstention | rescaled) & (votes.drawn.max() > 1),
    }
    pairs = [(rule, rule) for rule in RULES] + [
        (f"vote[{n}]", m) for m, n in enumerate(votes.members)
    ]
    for key, published in pairs:
        tie = theirs[published] % 1 > 0
        assert (tie | apart.get(key, False) | (ours[key] == theirs[published])).all()
