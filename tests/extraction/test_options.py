import gzip
import json

import pytest

from ettc_lmms import EttcError, extract
from ettc_lmms.extraction import clashes


@pytest.mark.parametrize(
    "options",
    [
        list("ABCDE"),
        list("DGCA"),
        list("raem"),
        ["(c)", "(a)", "(b)"],
        ["A)", "B)"],
        ["$A$", "$B$", "Neither"],
        ["Option B", "oak"],
        ["Point A", "Point B", "Point C"],
        ["Solution B", "neither; their concentrations are the same", "Solution A"],
        ["A is closer", "B is closer"],
        ["A and B", "A and C", "B and C"],
        ["$\\text{A only}$", "$\\text{B only}$", "$\\text{both A and B}$"],
    ],
)
def test_options_that_could_be_taken_for_markers(options):
    assert clashes(options)


@pytest.mark.parametrize(
    "options",
    [
        [12, 15],
        list("PQRS"),
        ["I", "II", "III", "IV"],
        ["A dog", "A cat"],
        ["5 A", "20 A"],
        ["oak", "elm", "Hepatitis C"],
        ["oak", "elm", "Both A and B", "Neither A nor B"],
        ["A/(A+C)", "B/(B+D)"],
    ],
)
def test_options_that_could_not(options):
    assert not clashes(options)


@pytest.mark.parametrize(
    ("options", "message"),
    [([], "not 0"), (["x"] * 27, "not 27"), ("ABC", "not str"), (None, "not NoneType")],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(EttcError, match=message):
        extract("A", options)
    with pytest.raises(EttcError, match=message):
        clashes(options)


def test_a_response_must_be_text():
    with pytest.raises(EttcError, match="not list"):
        extract(["A"], ["oak", "elm"])


def rows(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def test_real_options_are_found_by_their_text(shared):
    files = {
        "mathvista_testmini": "choices",
        "mathvision_test": "options",
        "mmmu_validation": "options",
    }
    found = [
        (extract(f"**Answer:** {text}", options, lettered=not clashes(options)), options, text)
        for name, column in files.items()
        for row in rows(shared / "benchmarks" / "metadata" / f"{name}.jsonl.gz")
        for options in [row[column] or []]
        for text in options
    ]
    assert not [
        text
        for index, options, text in found
        if index is not None and options[index].strip() != text.strip()
    ]
    assert sum(index is None for index, _, _ in found) < 0.005 * len(found)


def test_real_replies_agree_with_their_published_labels(shared):
    pairs = [
        (extract(row["response"], row["options"]), row["label"] and ord(row["label"]) - ord("A"))
        for row in rows(shared / "responses" / "extraction.jsonl.gz")
    ]
    assert sum(ours == label for ours, label in pairs) >= 0.93 * len(pairs)
    assert sum(ours not in (None, label) for ours, label in pairs) <= 0.04 * len(pairs)
