"""Synthetic run files."""

import random

from ettc_lmms.runs.record import Record, Replies
from ettc_lmms.runs.writing import write_run

OPTIONS = ("oak", "elm", "ash", "yew")
_THOUGHTS = ("The leaves are lobed.", "Wait, the bark is smooth.", "Perhaps the buds tell.")


def replies(member, id, gold, *, samples=16, seed=1234, skill=0.5):
    """Draw a member's replies. As in a real run, more samples begin with the same ones."""
    draw = random.Random(f"{member} {id} {seed}")
    sure = draw.random() ** (1 / skill - 1) if skill else 0
    texts, votes = [], []
    for _ in range(samples):
        vote = gold if draw.random() < sure else draw.choice([*range(len(OPTIONS)), None])
        thought = " ".join(draw.choices(_THOUGHTS, k=draw.randint(1, 6)))
        texts.append(thought if vote is None else f"{thought}\n**Answer:** ({'ABCD'[vote]})")
        votes.append(vote)
    return Replies(texts, votes, [len(t.split()) for t in texts], [v is None for v in votes])


def records(members=("small", "large"), questions=20, *, samples=16, seed=1234, prompt="Which?"):
    """Make records. `questions` is a count or the question numbers."""
    for number in range(questions) if isinstance(questions, int) else questions:
        id, gold = f"q{number}", number * 7 % len(OPTIONS)
        yield Record(
            id=id,
            question=f"Which tree is number {number}?",
            options=OPTIONS,
            gold=gold,
            replies={m: replies(m, id, gold, samples=samples, seed=seed) for m in members},
            prompt=f"{prompt} {number}",
            categories={"season": ("spring", "autumn")[number % 2]},
        )


def save(folder, rows, *, stamp="20270101_000000", benchmark="trees", seed=1234, **header):
    """Write records as a run file, and return its path. Keywords replace the header's fields."""
    rows = list(rows)
    task = f"ettc_{benchmark}" + ("_direct" if header.get("style") == "direct" else "")
    members = {
        member: {"identity": {"model": member}, "settings": {"temperature": 0.8}, "seed": seed}
        for member in rows[0].replies
    }
    defaults = {
        "task": task,
        "benchmark": benchmark,
        "title": benchmark.title(),
        "style": "cot",
        "prompt": "{question}",
        "ties": "hash",
        "samples": max(len(each.texts) for each in rows[0].replies.values()),
        "questions": len(rows),
        "available": len(rows),
        "paper": None,
        "source": "synthetic",
        "subset": "all made-up questions",
        "members": members,
        "versions": {},
        "date": stamp,
    }
    return write_run(folder, f"{stamp}_{task}", defaults | header, rows)


def make_run(folder, members=("small", "large"), questions=20, *, samples=16, seed=1234, **header):
    """Write a run of made-up questions, and return its path."""
    rows = records(members, questions, samples=samples, seed=seed)
    return save(folder, rows, seed=seed, **header)
