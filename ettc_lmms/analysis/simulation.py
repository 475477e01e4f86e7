"""Copy-or-independent sampling: the model of dependence behind the paper's two theorems."""

from collections.abc import Sequence

import numpy as np

from ettc_lmms.errors import EttcError
from ettc_lmms.scoring.votes import Ints, Votes


def one_member(
    coupling: float,
    accuracy: float,
    *,
    questions: int = 10_000,
    samples: int = 16,
    options: int = 4,
    seed: int = 0,
) -> Votes:
    """Simulate Theorem 1: with chance `coupling` all samples copy one draw.

    Otherwise they are independent. Each draw is right with chance `accuracy`.
    """
    random = np.random.default_rng(seed)
    offsets = _coupled(random, coupling, accuracy, (questions, samples), options)
    return _votes(random, ["member"], offsets[:, None], options)


def expert_and_bloc(
    coupling: float,
    expert: float,
    bloc: float,
    *,
    others: int = 3,
    questions: int = 10_000,
    options: int = 4,
    seed: int = 0,
) -> Votes:
    """Simulate Theorem 2: with chance `coupling` the `others` all give one answer.

    `expert` and `bloc` are the accuracies of the members' own votes. The theorem assumes that the
    best member is the surest: so its three samples agree, and one of each other member's dissents.
    """
    random = np.random.default_rng(seed)
    best = _coupled(random, 0, expert, (questions, 1), options)
    rest = _coupled(random, coupling, bloc, (questions, others), options)
    offsets = np.repeat(np.hstack([best, rest])[..., None], 3, axis=-1)
    offsets[:, 1:, -1] += random.integers(1, options, rest.shape)
    return _votes(random, ["expert", *(f"other {m + 1}" for m in range(others))], offsets, options)


def _coupled(
    random: np.random.Generator,
    coupling: float,
    accuracy: float,
    shape: tuple[int, int],
    options: int,
) -> Ints:
    """Draw answers as offsets from the right one. Wrong options are equally likely."""
    if not (0 <= coupling <= 1 and 0 <= accuracy <= 1 and options >= 2):
        raise EttcError(
            "a simulation needs a coupling and accuracies from 0 to 1, and two or more options;"
            f" got coupling {coupling}, accuracy {accuracy} and {options} options"
        )
    offsets = np.where(random.random(shape) < accuracy, 0, random.integers(1, options, shape))
    return np.where(random.random((shape[0], 1)) < coupling, offsets[:, :1], offsets)


def _votes(
    random: np.random.Generator, members: Sequence[str], offsets: Ints, options: int
) -> Votes:
    """Place the right answer at random."""
    gold = random.integers(options, size=len(offsets), dtype=np.int16)
    return Votes(
        ids=tuple(map(str, range(len(gold)))),
        members=tuple(members),
        choices=((offsets + gold[:, None, None]) % options).astype(np.int16),
        options=np.full_like(gold, options),
        gold=gold,
        cut_off=np.full(offsets.shape[:2], np.nan),
    )
