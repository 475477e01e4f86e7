"""Time `ettc score` at the paper's size: 9,679 questions x 4 members x 16 samples.

Each case writes made-up samples to a temporary folder (1.3 GB for the CSV of responses), then
runs the whole command in a fresh process. With `--times 10` there are ten times the questions,
and responses are 100 bytes, since 2 kB each would be 12 GB of text.

    python benchmarks/scoring.py [--times 10] [CASE ...]
"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from ettc_lmms.runs.record import Record, Replies
from ettc_lmms.runs.writing import write_run

QUESTIONS, MEMBERS, SAMPLES = 9679, ("3B", "7B", "32B", "72B"), 16
WORDS = (
    "the of a is and we so that angle side triangle area length graph value line point figure "
    "shows equal since therefore option first second sum ratio, degrees. **Step** \\( x \\) = + "
    "12 15 180 0.5 maybe wait (A) (B) (C) (D)"
)
ENDINGS = ("**Answer:** ({letter}) {text}", "So the answer is {letter}.", "\\boxed{{{text}}}")


def records(questions: int, size: int) -> Iterator[Record]:
    """Yield questions with their own options, and distinct responses of about `size` bytes."""
    draw = random.Random(0)
    lines = [" ".join(draw.choices(WORDS.split(), k=20))[:79] + "." for _ in range(20_000)]
    for number in range(questions):
        options, gold = [f"{number + 3 * k + 200} cm" for k in range(4)], draw.randrange(4)
        endings = [
            [ending.format(letter=letter, text=text) for ending in ENDINGS]
            for letter, text in zip("ABCD", options, strict=True)
        ]
        replies = {}
        for member in MEMBERS:
            sure = draw.random() ** 2
            votes = [gold if draw.random() < sure else draw.randrange(4) for _ in range(SAMPLES)]
            texts = [
                "\n".join([*draw.choices(lines, k=size // 80), draw.choice(endings[vote])])
                for vote in votes
            ]
            replies[member] = Replies(texts, votes, [size // 4] * SAMPLES, [False] * SAMPLES)
        yield Record(str(number), "How long is the side?", options, gold, replies)


def vote_file(folder: Path, questions: int, size: int) -> Path:
    """Write votes alone."""
    with (path := folder / "votes.jsonl").open("w") as file:
        for record in records(questions, 0):
            votes = {m: ["ABCD"[vote] for vote in each.votes] for m, each in record.replies.items()}
            row = {"id": record.id, "gold": "ABCD"[record.gold], "n_options": 4, "votes": votes}
            print(json.dumps(row), file=file)
    return path


def run_file(folder: Path, questions: int, size: int) -> Path:
    """Write responses with their votes, as a task does."""
    header = {"task": "made_up", "style": "cot", "questions": questions, "members": {}}
    return write_run(folder, "run", header, records(questions, size))


def plain_csv(folder: Path, questions: int, size: int) -> Path:
    """Write responses that need extraction, one row a sample."""
    with (path := folder / "samples.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["question", "member", "options", "gold", "response"])
        for record in records(questions, size):
            shared = json.dumps(record.options), "ABCD"[record.gold]
            for member, replies in record.replies.items():
                writer.writerows([record.id, member, *shared, text] for text in replies.texts)
    return path


CASES = {
    "votes": (vote_file, [[], ["--show", "all"]]),
    "run": (run_file, [[], ["--reextract"], ["--show", "best_of_n"]]),
    "csv": (plain_csv, [[]]),
}


def measure(label: str, *arguments: str) -> None:
    """Run `ettc` once, and print its wall time, processor time and peak memory."""
    start = time.perf_counter()
    command = [Path(sys.executable).with_name("ettc"), *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{label} failed")
    wall, busy = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"{label:28} {wall:7.2f} s wall {busy:7.2f} s CPU {peak:6.0f} MB", flush=True)


def main() -> None:
    """Run the chosen cases."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}")
    parser.add_argument("--times", type=int, default=1, help="multiply the questions")
    parser.add_argument("--bytes", type=int, help="the length of a response")
    args = parser.parse_args()
    size = args.bytes or (2000 if args.times == 1 else 100)
    measure("ettc --help", "--help")
    for case in args.cases or CASES:
        write, variants = CASES[case]
        with tempfile.TemporaryDirectory() as folder:
            path = write(Path(folder), QUESTIONS * args.times, size)
            for options in variants:
                measure(" ".join([case, *options]), "score", str(path), *options)


if __name__ == "__main__":
    main()
