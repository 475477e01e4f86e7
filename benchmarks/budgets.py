"""Samples saved and accuracy kept by each budget, beside two published stopping rules.

    python benchmarks/budgets.py corpora VOTES_FOLDER [--members 2 3 4]
    python benchmarks/budgets.py run RUN
    python benchmarks/budgets.py speed

`corpora` draws random ensembles, with 16 random samples a member, from each vote file that has
enough of both. Every corpus weighs the same. `run` takes a run's tasks as they were drawn.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import betainc

from ettc_lmms import read_votes
from ettc_lmms.budgets.adaptive import Adaptive
from ettc_lmms.budgets.budget import Budget
from ettc_lmms.budgets.exact import Exact
from ettc_lmms.budgets.replaying import first, under
from ettc_lmms.runs import read
from ettc_lmms.scoring.rules import entropy, ettc, member_votes, pooled
from ettc_lmms.scoring.votes import ABSENT, ABSTAINED, NO_GOLD, Floats, Ints, Votes

SAMPLES = 16
RISKS = (0.15, 0.08, 0.06, 0.05, 0.01)
CONFIDENCES = (0.8, 0.85, 0.9, 0.95)

Outcome = tuple[Ints, int]
"""Each question's answer, and the samples drawn in all."""
Methods = dict[str, Callable[[Votes], Outcome]]


def ours(budget: Budget, votes: Votes) -> Outcome:
    """Replay a budget, in its few rounds."""
    stopped = under(budget, votes)
    return ettc(stopped), int(stopped.drawn.sum())


def beta_rule(confidence: float, votes: Votes) -> Outcome:
    """Adaptive-Consistency (arXiv 2305.11860), on the members' samples taken in turns.

    It decides after every sample, and stops once the Beta posterior of the two commonest answers
    puts the first ahead with this confidence.
    """
    questions, members, samples = votes.choices.shape
    stream = votes.choices.transpose(0, 2, 1).reshape(questions, -1)
    answers = np.arange(votes.counts.shape[-1] + 1)
    counts = np.sort((stream[..., None] == answers).cumsum(1, dtype=np.int16))
    tallies = np.arange(stream.shape[1] + 1) + 1
    ahead = 1 - betainc(tallies[:, None], tallies, 0.5)
    sure = ahead[counts[..., -1], counts[..., -2]] >= confidence
    taken = np.where(sure.any(1), sure.argmax(1) + 1, members * samples)
    stopped = first(votes, (taken[:, None] - np.arange(members) + members - 1) // members)
    return pooled(stopped), int(stopped.drawn.sum())


def model_switch(each: int, votes: Votes) -> Outcome:
    """ModelSwitch (arXiv 2504.00762): ask the members in turn until one is unanimous.

    If none is, all samples vote, weighted by their member's consistency. The paper orders and
    weighs the members by known strength. Here the order comes free from the full run's mean
    entropies, which use no labels, and the outer weights are equal.
    """
    votes = votes.of_members(np.argsort(np.nanmean(entropy(votes), 0), kind="stable").tolist())
    seen = first(votes, np.minimum(votes.drawn, each))
    unanimous = seen.counts.max(-1) == each
    stops, last = unanimous.any(1), unanimous.argmax(1)
    weights = 1 / each + (1 - 1 / each) * (1 - np.nan_to_num(entropy(seen)))
    vote = ((seen.counts * weights[..., None]).sum(1) + 1e-9 * seen.luck).argmax(1)
    own = member_votes(seen)[np.arange(len(last)), last]
    answers = np.where(stops, own, np.where(seen.counts.any((1, 2)), vote, ABSTAINED))
    asked = np.where(stops, last + 1, len(votes.members))
    return answers, int(seen.drawn[np.arange(len(votes.members)) < asked[:, None]].sum())


METHODS: Methods = {
    "exact": partial(ours, Exact()),
    **{f"adaptive {risk}": partial(ours, Adaptive(risk)) for risk in RISKS},
    **{f"beta {level}": partial(beta_rule, level) for level in CONFIDENCES},
    **{f"switch {each}": partial(model_switch, each) for each in (3, 4, 6, 8, 16)},
}


def ensembles(votes: Votes, members: int, questions: int, seed: int) -> Iterator[Votes]:
    """Yield random ensembles until they hold this many questions, each with new tie hashes."""
    random = np.random.default_rng(seed)
    able = np.flatnonzero(votes.drawn.min(0) >= SAMPLES)
    for trial in range(-(-questions // len(votes.ids)) if len(able) >= members else 0):
        chosen = votes.of_members(random.choice(able, members, replace=False).tolist())
        order = (random.random(chosen.choices.shape) + (chosen.choices == ABSENT)).argsort()
        choices = np.take_along_axis(chosen.choices, order[..., :SAMPLES], -1)
        yield _compact(
            replace(chosen, choices=choices, ids=tuple(f"{trial} {i}" for i in votes.ids))
        )


def _compact(votes: Votes) -> Votes:
    """Number open answers without gaps, as a run that drew only these samples would."""
    if votes.options.any():
        return votes
    given = votes.counts.any(1)
    codes, rows = given.cumsum(1) - 1, np.arange(len(given))
    gold = votes.gold.clip(0, given.shape[1] - 1)
    return replace(
        votes,
        choices=np.where(
            votes.choices < 0, votes.choices, codes[rows[:, None, None], votes.choices.clip(0)]
        ),
        gold=np.where((gold == votes.gold) & given[rows, gold], codes[rows, gold], NO_GOLD),
    )


def measure(method: Callable[[Votes], Outcome], trials: Sequence[Votes]) -> Floats:
    """Return a row a trial: the share of samples, points gained, and answers changed in 100."""
    rows = []
    for votes in trials:
        (answers, samples), full = method(votes), ettc(votes)
        gain = votes.right(answers).mean() - votes.right(full).mean()
        rows.append([samples / votes.drawn.sum(), 100 * gain, 100 * (answers != full).mean()])
    return np.array(rows)


def report(corpora: dict[str, list[Votes]], only: Sequence[str]) -> None:
    """Print a line a method. The saving is 1 over the mean of the corpora's shares."""
    accuracy = np.mean([np.mean([v.right(ettc(v)).mean() for v in c]) for c in corpora.values()])
    print(f"ETTC on all samples: {accuracy:.2%}. Corpora: {', '.join(corpora)}")
    print(f"{'method':16}saving  points         changed  each corpus: saving, points")
    for name, method in METHODS.items():
        if only and not name.startswith(tuple(only)):
            continue
        found = [measure(method, trials) for trials in corpora.values()]
        means = np.array([rows.mean(0) for rows in found])
        error = np.sqrt(sum(rows[:, 1].var() / len(rows) for rows in found)) / len(found)
        share, gain, changed = means.mean(0)
        each = "  ".join(f"{1 / s:5.2f} {g:+5.2f}" for s, g, _ in means)
        line = f"{name:16}{1 / share:5.2f}x  {gain:+.2f} ± {error:.2f}  {changed:6.1f}%   {each}"
        print(line, flush=True)


def speed() -> None:
    """Time all of a budget's decisions on made-up runs of growing size."""
    random = np.random.default_rng(0)
    for questions, members, samples in ((1_000, 4, 16), (10_000, 4, 16), (1_000, 8, 128)):
        shape = questions, members, samples
        strays = random.random(shape) < random.random((questions, members, 1)) ** 2
        votes = Votes(
            tuple(map(str, range(questions))),
            tuple(map(str, range(members))),
            random.integers(5, size=shape) * strays,
            np.full(questions, 5),
            np.zeros(questions, int),
            np.zeros(shape[:2]),
        )
        for budget in (Exact(), Adaptive()):
            start = time.process_time()
            _, drawn = ours(budget, votes)
            seconds = time.process_time() - start
            print(
                f"{budget.name:9}{shape}: {seconds:.2f} s, {1e6 * seconds / drawn:.0f} µs a sample"
            )


def main() -> None:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("corpora", "run", "speed"))
    parser.add_argument("path", type=Path, nargs="?", default=Path())
    parser.add_argument("--members", type=int, nargs="+", default=[4])
    parser.add_argument("--questions", type=int, default=30_000, help="a corpus, in all")
    parser.add_argument("--only", nargs="+", default=[], help="methods whose names begin so")
    parser.add_argument("--seed", type=int, default=2027)
    args = parser.parse_args()
    if args.what == "speed":
        speed()
    elif args.what == "run":
        report({each.task: [each.votes] for each in read(args.path)}, args.only)
    else:
        with warnings.catch_warnings(action="ignore"):  # that members' sample counts differ
            files = {
                p.name.split(".")[0]: read_votes(p) for p in sorted(args.path.glob("*.jsonl*"))
            }
        for members in args.members:
            drawn = {
                n: list(ensembles(v, members, args.questions, args.seed)) for n, v in files.items()
            }
            print(f"\n{members} members")
            report({name: trials for name, trials in drawn.items() if trials}, args.only)


if __name__ == "__main__":
    main()
