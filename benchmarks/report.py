"""Measure the statistics and the report, on made-up runs of the paper's size.

    python benchmarks/report.py coverage           how often the 95% intervals hold the truth
    python benchmarks/report.py scores             seconds for all scores, from votes
    python benchmarks/report.py page FOLDER        build a report, and open it in Chromium

`--scale 10` multiplies the questions. `page` keeps its run in FOLDER, and reuses it.
"""

import argparse
import io
import itertools
import resource
import shutil
import string
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

from ettc_lmms.analysis.features import pick
from ettc_lmms.analysis.statistics import difference, interval
from ettc_lmms.runs.record import Record, Replies
from ettc_lmms.runs.writing import write_image, write_run
from ettc_lmms.scoring.scores import outcomes
from ettc_lmms.scoring.votes import Votes

SIZES = (540, 1532, 3285, 2017, 1500, 805)
SKILLS = {"tiny": 0.3, "small": 0.8, "medium": 1.1, "large": 1.6}
SAMPLES, REPLY = 16, 2000
random = np.random.default_rng(0)


def coverage(trials=2000):
    """Print the mean and the range of coverage over a grid of true values."""

    def shares(size, truth, samples):  # questions differ in difficulty
        return random.binomial(samples, random.beta(truth, 1 - truth, size)) / samples

    def pair(size, lead):  # the rules disagree on a fifth of the questions, or more
        gap = random.choice([1, -1, 0], size, p=[0.1 + lead, 0.1, 0.8 - lead])
        return (gap > 0).astype(float), (gap < 0).astype(float)

    def cell(estimate, truths):
        held = [
            np.mean([f.low <= truth <= f.high for f in map(estimate, [truth] * trials)])
            for truth in truths
        ]
        return f"{np.mean(held):.1%} ({min(held):.1%} to {max(held):.1%})"

    accuracies = (0.02, 0.1, 0.3, 0.5, 0.75, 0.95)
    print("| questions | right or wrong | share of 16 samples | difference | false alarms |")
    for sizes in ([10], [30], [200], [540], [20] * 6, [20, 50, 300], SIZES):
        cells = [
            cell(lambda t, s=sizes, k=k: interval(*(shares(n, t, k) for n in s)), accuracies)
            for k in (1, SAMPLES)
        ]
        cells.append(cell(lambda t, s=sizes: difference(*(pair(n, t) for n in s)), (0, 0.03, 0.1)))
        alarms = [difference(*(pair(n, 0) for n in sizes)).p < 0.05 for _ in range(trials)]
        print(f"| {sizes} | {' | '.join(cells)} | {np.mean(alarms):.1%} |", flush=True)


def made_up_votes(questions):
    """Members of different skill lean towards the right one of four options, and may abstain."""
    gold = random.integers(4, size=questions, dtype=np.int16)
    lure = random.normal(size=(questions, 1, 4)) + random.normal(size=(questions, len(SKILLS), 4))
    lure += np.eye(4)[gold][:, None] * 1.5 * np.array([*SKILLS.values()])[:, None]
    noise = random.gumbel(size=(questions, len(SKILLS), SAMPLES, 4))
    choices = (lure[:, :, None] + noise).argmax(-1).astype(np.int16)
    choices[random.random(choices.shape) < 0.02] = -1
    ids, options = tuple(map(str, range(questions))), np.full_like(gold, 4)
    return Votes(ids, tuple(SKILLS), choices, options, gold, np.zeros(choices.shape[:2]))


def prose():
    """Return text whose words are about as varied as those of real replies."""
    letters = list(string.ascii_lowercase)
    words = ["".join(random.choice(letters, random.integers(2, 8))) for _ in range(3000)]
    words[4:4] = ["figure.", "so\n", "this", "could"]
    words[80:80] = ["wait,", "rather", "actually"]
    weights = 1 / np.arange(1, len(words) + 1) ** 1.2
    return " ".join(random.choice(words, 400_000, p=weights / weights.sum()))


def scores(scale):
    """Time every score with its interval, scikit-learn's import included, then best-of-N."""
    votes = made_up_votes(sum(SIZES) * scale)
    start = time.process_time()
    for values in outcomes(votes).values():
        interval(values)
    print(f"{len(votes.ids):,} questions: {time.process_time() - start:.2f} s of CPU")
    text = prose()
    replies = [text[at : at + REPLY] for at in random.integers(len(text) - REPLY, size=32_000)]
    start = time.process_time()
    for at in range(0, len(replies), SAMPLES):
        pick(str(at), replies[at : at + SAMPLES])
    print(f"best-of-N: {(time.process_time() - start) / len(replies) * 1e6:.0f} µs a reply")


def write_runs(folder, scale, reply):
    """Write six tasks. The pictures are 50 blotchy ones of 1,024 x 768."""
    text, pictures = prose(), []
    for _ in range(50):
        blots = Image.fromarray(random.integers(256, size=(24, 32, 3), dtype=np.uint8))
        blots.resize((1024, 768), Image.Resampling.BICUBIC).save(file := io.BytesIO(), "JPEG")
        pictures.append(write_image(folder, file.getvalue()))

    def passage(length):
        at = random.integers(len(text) - length)
        return text[at : at + length]

    def replies(choices):
        cast = [None if choice < 0 else int(choice) for choice in choices]
        ends = ["" if vote is None else f"\n**Answer:** {'ABCD'[vote]}" for vote in cast]
        tokens = random.integers(400, 600, SAMPLES).tolist()
        return Replies([passage(reply) + end for end in ends], cast, tokens, [False] * SAMPLES)

    def records(votes):
        for q, picture in zip(range(len(votes.ids)), itertools.cycle(pictures)):
            members = dict(zip(SKILLS, map(replies, votes.choices[q]), strict=True))
            question, options = passage(200), [passage(20) for _ in range(4)]
            extras = {"categories": {"subject": f"subject {q % 8}"}, "images": [picture]}
            yield Record(votes.ids[q], question, options, int(votes.gold[q]), members, **extras)

    for number, size in enumerate(SIZES, 1):
        header = {"task": f"Task {number}", "questions": size * scale, "style": "cot"}
        header["members"] = {member: {} for member in SKILLS}
        write_run(folder, f"task{number}", header, records(made_up_votes(size * scale)))


def page(folder, scale, reply):
    """Time `ettc report`, and the page from navigation until its first question shows."""
    from playwright.sync_api import sync_playwright

    runs = folder.resolve() / f"x{scale}-{reply}"
    html = runs.with_suffix(".html")
    if not runs.exists():
        write_runs(runs, scale, reply)
    start = time.perf_counter()
    subprocess.run([Path(sys.executable).with_name("ettc"), "report", runs, "-o", html], check=True)
    wall, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = used.ru_utime + used.ru_stime
    print(f"built in {wall:.0f} s ({cpu:.0f} s of CPU) and {used.ru_maxrss / 1e6:.2f} GB")
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        tab.goto(html.as_uri())
        tab.wait_for_selector("#question .member")
        print(f"opened in {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("what", choices=("coverage", "scores", "page"))
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--scale", type=int, default=1)
    parser.add_argument("--reply", type=int, default=REPLY, help="characters a reply, for page")
    args = parser.parse_args()
    if args.what == "coverage":
        coverage()
    elif args.what == "scores":
        scores(args.scale)
    elif args.folder:
        page(args.folder, args.scale, args.reply)
    else:
        parser.error("page needs a FOLDER for its run")
