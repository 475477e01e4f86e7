import gzip
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import ettc_lmms
from ettc_lmms import EttcError, Votes
from ettc_lmms.analysis.features import pick
from ettc_lmms.runs import read
from ettc_lmms.scoring.rules import RULES
from ettc_lmms.scoring.scores import outcomes
from support.runs import make_run, records, save


def rewrite(path, change):
    lines = gzip.decompress(path.read_bytes()).decode().splitlines()
    path.write_bytes(gzip.compress("".join(f"{line}\n" for line in change(lines)).encode()))


def test_a_run_gives_back_its_votes_texts_and_categories(tmp_path):
    make_run(tmp_path / "model")
    (experiment,) = read(tmp_path)
    written = Votes.collect(record.ballot() for record in records())
    assert ettc_lmms.score(experiment.votes) == ettc_lmms.score(written)
    assert [
        replace(each, images=(), options=tuple(each.options)) for each in experiment.records()
    ] == list(records())
    assert [record.id for record in experiment.records(["q7", "q2"])] == ["q2", "q7"]
    assert experiment.categories["season"][:3] == ("spring", "autumn", "spring")
    assert not experiment.notes


def test_votes_are_those_of_run_time_unless_extracted_again(tmp_path):
    (record,) = records(["m"], 1, samples=3)
    stale = record.replies["m"]._replace(texts=["Answer: B"] * 3, votes=[0, 0, 0])
    save(tmp_path, [replace(record, replies={"m": stale})])
    for again, vote in ((False, 0), (True, 1)):
        (experiment,) = read(tmp_path, reextract=again)
        assert experiment.votes.choices.tolist() == [[[vote] * 3]]
        assert next(experiment.records()).replies["m"].votes == [vote] * 3


def test_picks_are_made_for_chain_of_thought_only(tmp_path):
    make_run(tmp_path, questions=3)
    make_run(tmp_path, questions=3, style="direct")
    thought, direct = read(tmp_path)
    wanted = [
        [pick(r.id, e.texts, e.tokens) for e in r.replies.values()] for r in records(questions=3)
    ]
    assert np.array_equal(thought.picks, wanted)
    assert direct.picks is None


def test_a_copied_folder_finds_its_pictures(tmp_path):
    save(
        tmp_path / "here", [replace(r, images=["ettc_images/a.png"]) for r in records(questions=1)]
    )
    shutil.move(tmp_path / "here", tmp_path / "there")
    (record,) = read(tmp_path / "there")[0].records()
    assert Path(record.images[0]) == tmp_path / "there" / "ettc_images" / "a.png"


@pytest.mark.parametrize("name", ["../a.png", "/a.png"])
def test_a_picture_outside_the_folder_is_refused(tmp_path, name):
    save(tmp_path, [replace(r, images=[name]) for r in records(questions=1)])
    with pytest.raises(EttcError, match=r"line 2: .* outside the run's folder"):
        read(tmp_path)


def test_read_votes_never_pools_tasks(tmp_path):
    make_run(tmp_path)
    make_run(tmp_path, questions=5, style="direct")
    with pytest.raises(EttcError, match=r"several tasks \(ettc_trees, ettc_trees_direct\)"):
        ettc_lmms.read_votes(tmp_path)
    assert len(ettc_lmms.read_votes(tmp_path, task="ettc_trees_direct").ids) == 5
    with pytest.raises(EttcError, match=r"no task 'trees', only .*'ettc_trees_direct'"):
        ettc_lmms.read_votes(tmp_path, task="trees")


def test_the_tie_rule_is_the_runs_unless_given(tmp_path):
    make_run(tmp_path, ties="first")
    assert [read(tmp_path, ties=ties)[0].ties for ties in (None, "hash")] == ["first", "hash"]
    make_run(tmp_path, ["third"])
    (experiment,) = read(tmp_path)
    assert (experiment.ties, "different tie rules" in experiment.notes[0]) == ("hash", True)


def test_the_scope_gives_a_limit_and_the_papers_count(tmp_path):
    (experiment,) = read(make_run(tmp_path, available=800, paper=805))
    assert experiment.scope.startswith("limited run, 20 of 800 questions; the data has 800 where")


def edit(number, **fields):
    def change(lines):
        row = {k: v for k, v in (json.loads(lines[number]) | fields).items() if v != "drop"}
        return [*lines[:number], json.dumps(row), *lines[number + 1 :]]

    return change


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda lines: [], "line 1: the file is empty"),
        (lambda lines: lines[1:], "line 1: the run file's header is missing"),
        (lambda lines: lines[:6], "line 7: the file is cut short: it holds 5 of 20"),
        (lambda lines: [*lines, lines[1]], "line 22: question 'q0' is also on line 2"),
        (edit(0, version=2), "line 1: .* version 2.* upgrade"),
        (edit(3, gold="drop"), "line 4: the field 'gold' is missing"),
        (edit(3, gold=4), "line 4: gold is 4, but there are 4 options"),
        (edit(3, options=["x"], gold=0), "line 4: a vote of 'small' is not one of"),
        (edit(3, replies={"small": 3}), "line 4: "),
    ],
)
def test_a_bad_run_file_is_named_with_line_and_cause(tmp_path, change, message):
    path = make_run(tmp_path)
    rewrite(path, change)
    with pytest.raises(EttcError, match=f"{path.name}, {message}"):
        read(tmp_path)


def test_a_run_file_cut_at_any_byte_is_refused(tmp_path):
    path = make_run(tmp_path, questions=2, samples=2)
    data = path.read_bytes()
    for end in range(len(data)):
        path.write_bytes(data[:end])
        with pytest.raises(EttcError, match=rf"{path.name}, line \d+: "):
            read(path)


def test_a_path_without_samples_says_how_to_get_them(tmp_path):
    with pytest.raises(EttcError, match="--output_path"):
        read(tmp_path)
    with pytest.raises(EttcError, match="nowhere does not exist"):
        read(tmp_path / "nowhere")


def test_rules_and_outcomes_follow_the_runs_tie_rule(tmp_path):
    votes = ettc_lmms.read_votes(make_run(tmp_path, questions=60, samples=2, ties="first"))
    for key, rule in RULES.items():
        assert (rule(votes) == rule(votes, "first")).all()
        assert (rule(votes) != rule(votes, "hash")).any()
        assert outcomes(votes, supervised=False)[key].mean() == votes.right(rule(votes)).mean()
