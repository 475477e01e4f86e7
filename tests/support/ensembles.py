"""Made-up ensembles for tests of the analyses."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from ettc_lmms.scoring.votes import ABSENT, Ballot, Votes


def votes_of(*rows, options=4, gold=0):
    """One dict of member to votes for each question."""
    return Votes.collect(Ballot(f"q{q}", options, gold, row) for q, row in enumerate(rows))


def ragged(seed, questions=24, members=3, samples=5):
    """Votes with abstentions, open questions, and members short of samples or missing."""
    random = np.random.default_rng(seed)
    ballots = []
    for q in range(questions):
        options = int(random.choice([0, 2, 4, 5]))
        answers = [None, 0, *range(options or 6)]
        votes = {
            f"m{m}": [answers[i] for i in random.integers(len(answers), size=size)]
            for m, size in enumerate([samples, *random.integers(samples + 1, size=members - 1)])
        }
        ballots.append(Ballot(f"q{q}", options, 0, votes))
    return Votes.collect(ballots)


def shuffled(votes, seed):
    """The same votes with questions, members and samples in another order."""
    random = np.random.default_rng(seed)
    rows = random.permutation(len(votes.ids))
    places = random.random(votes.choices.shape) + (votes.choices == ABSENT)
    return replace(
        votes,
        ids=tuple(votes.ids[row] for row in rows),
        choices=np.take_along_axis(votes.choices, places.argsort(-1), -1)[rows],
        options=votes.options[rows],
        gold=votes.gold[rows],
        cut_off=votes.cut_off[rows],
    ).of_members(random.permutation(len(votes.members)))


def by_id(votes, values):
    return np.asarray(values)[np.argsort(votes.ids)]


seeds = st.integers(0, 2**32 - 1)
