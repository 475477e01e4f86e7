"""Measure the answer extractor: agreement with published labels, speed and scaling.

Usage: python benchmarks/extraction.py PATH

PATH is gzipped JSON lines with `id`, `options`, `response` and `label` (a letter, or null).
"""

import argparse
import gzip
import hashlib
import json
import time
from collections import Counter

from ettc_lmms import extract
from ettc_lmms.extraction.options import prepare

OPTIONS = ["12", "15", "18", "21", "24"]
STEP = "The sides of triangle ABC are 12 and 9, so $\\frac{12}{9}$ is **not** option (A).\n"
REPEATED = [
    STEP,
    "answer",
    "answer is ",
    "(",
    "(A) ",
    "\\boxed{",
    "\\frac{",
    " ",
    "\n",
    "12 ",
    "选",
]
OUTCOMES = ("agrees", "other option", "abstains, label has one", "votes, label null")


def outcome(row):
    """Compare one reply's vote with its label. A null label agrees only with an abstention."""
    index = extract(row["response"], row["options"])
    label = row["label"] and ord(row["label"]) - ord("A")
    if index == label:
        return OUTCOMES[0]
    return OUTCOMES[2] if index is None else OUTCOMES[3] if label is None else OUTCOMES[1]


def held_out(row):
    """Tell whether a row is in the third that the rules were not written against."""
    return int(hashlib.sha256(row["id"].encode()).hexdigest(), 16) % 3 == 0


def milliseconds(replies, runs=3):
    """Return the best mean CPU time a reply, with no options prepared beforehand."""
    times = []
    for _ in range(runs):
        prepare.cache_clear()
        start = time.process_time()
        for response, options in replies:
            extract(response, options)
        times.append(time.process_time() - start)
    return 1000 * min(times) / len(replies)


def main():
    """Print the figures."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", help="labelled replies (.jsonl.gz)")
    with gzip.open(parser.parse_args().path, "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]

    parts = {
        "all": rows,
        "development": [row for row in rows if not held_out(row)],
        "held out": [row for row in rows if held_out(row)],
    }
    for name, part in parts.items():
        counts = Counter(map(outcome, part))
        shares = (f"{kind} {counts[kind] / max(1, len(part)):.1%}" for kind in OUTCOMES)
        print(f"{name} ({len(part)} replies): {'; '.join(shares)}")

    labelled = [(row["response"], row["options"]) for row in rows]
    print(f"\nthese replies: {milliseconds(labelled):.3f} ms each")
    run = [
        (f"{STEP * 25}\n**Answer:** (B) {question + 1}", [str(question + k) for k in range(4)])
        for question in range(1000)
        for _ in range(16)
    ]
    print(f"2 kB with an answer line, 16 a question: {milliseconds(run):.3f} ms each")

    print(f"\n{'repeated text':<24}{'100 kB':>10}{'1 MB':>10}  (ms)")
    for unit in REPEATED:
        small, large = (
            milliseconds([(f"?{unit * (size // len(unit.encode()))}?", OPTIONS)], runs=1)
            for size in (100_000, 1_000_000)
        )
        print(f"{unit[:18]!r:<24}{small:>10.1f}{large:>10.1f}")


if __name__ == "__main__":
    main()
