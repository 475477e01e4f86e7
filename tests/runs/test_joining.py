import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ettc_lmms
from ettc_lmms import EttcError, Votes
from ettc_lmms.runs import read
from support.runs import make_run, records, save


def scores(*paths, **options):
    (experiment,) = read(paths, **options)
    return ettc_lmms.score(experiment.votes)


def notes(*paths):
    return " ".join(read(paths)[0].notes)


@given(st.data())
def test_any_split_into_runs_in_any_order_scores_as_one_run(data):
    members, count = ["a", "b", "c"], 6
    with tempfile.TemporaryDirectory() as name:
        for member in members:
            order = data.draw(st.permutations(range(count)))
            cut, overlap = data.draw(st.integers(1, count - 1)), data.draw(st.integers(0, 2))
            for shard in (order[: cut + overlap], order[cut:]):
                make_run(Path(name), [member], shard, samples=4)
        (experiment,) = read(name)
        texts = {record.id: record.replies for record in experiment.records()}
    whole = list(records(members, count, samples=4))
    wanted = ettc_lmms.score(Votes.collect(r.ballot() for r in whole), supervised=False)
    assert ettc_lmms.score(experiment.votes, supervised=False) == wanted
    assert texts == {record.id: record.replies for record in whole}


@pytest.mark.parametrize(
    "earlier",
    [
        {},
        {"samples": 4},
        {"members": ["large"]},
        {"questions": 3},
        {"questions": 3, "samples": 32},
        {"questions": 3, "seed": 7},
    ],
)
def test_an_earlier_run_in_the_folder_changes_nothing(tmp_path, earlier):
    make_run(tmp_path, **earlier)
    final = make_run(tmp_path, stamp="20270102_000000")
    assert scores(tmp_path) == scores(final)
    assert "count once" in notes(tmp_path) or "is left out" in notes(tmp_path)


def test_the_same_file_twice_or_a_copy_counts_once(tmp_path):
    path = make_run(tmp_path / "a")
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    assert read([path, tmp_path / "a", tmp_path / "b"])[0].votes.choices.shape == (20, 2, 16)


def test_another_seed_under_one_name_is_another_member(tmp_path):
    for seed in (1, 2):
        make_run(tmp_path, ["m"], seed=seed)
    assert sorted(read(tmp_path)[0].votes.members) == ["m (seed 1)", "m (seed 2)"]
    assert "different samples under the name m" in notes(tmp_path)
    assert read(tmp_path, members=["m (seed 2)"])[0].votes.members == ("m (seed 2)",)


def with_identity(folder, name, identity, source="m"):
    rows = [replace(r, replies={name: r.replies[source]}) for r in records([source])]
    header = {"members": {name: {"identity": identity, "seed": 1}}}
    return save(folder, rows, **header)


@pytest.mark.parametrize(
    ("name", "identity", "source", "members", "note"),
    [
        ("renamed", {"weights": "x"}, "m", 1, "also as"),
        ("m", {"weights": "x", "device": "cuda:1"}, "m", 1, "the very same responses"),
        ("m", {"weights": "x"}, "redrawn", 1, "same settings but different responses"),
        ("m", {"weights": "y"}, "other", 2, "m (weights y)"),
        ("twin", {"weights": "y"}, "m", 2, ""),
    ],
)
def test_who_is_who(tmp_path, name, identity, source, members, note):
    with_identity(tmp_path, "m", {"weights": "x"})
    with_identity(tmp_path, name, identity, source)
    assert read(tmp_path)[0].votes.choices.shape == (20, members, 16)
    assert note in notes(tmp_path)


def test_only_the_questions_that_all_were_asked_are_scored(tmp_path):
    make_run(tmp_path, ["a"], range(15))
    make_run(tmp_path, ["b"], range(10, 30), available=30)
    with pytest.warns(UserWarning, match=r"different questions \(.*'a' 15.*\). Only the 5"):
        assert ettc_lmms.read_votes(tmp_path).ids == ("q10", "q11", "q12", "q13", "q14")
    assert read(tmp_path)[0].limited
    assert len(read(tmp_path, members=["a"])[0].votes.ids) == 15
    make_run(tmp_path, ["c"], [40])
    with pytest.raises(EttcError, match="share no question"):
        read(tmp_path)


def test_other_prompts_and_numbers_of_samples_are_noted(tmp_path):
    first = make_run(tmp_path, ["a"])
    second = save(tmp_path, records(["b"], samples=3, prompt="Name it."))
    assert read([first, second])[0].votes.drawn[0].tolist() == [16, 3]
    assert "prompts differ on 20 of 20" in notes(first, second)
    assert "(a 16, b 3)" in notes(first, second)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"gold": 1}, "gold answers"), ({"options": ("elm", "oak", "ash", "yew")}, "options")],
)
def test_one_id_for_two_questions_is_refused(tmp_path, change, cause):
    make_run(tmp_path, ["a"], 1)
    save(tmp_path, [replace(record, **change) for record in records(["b"], 1)])
    with pytest.raises(
        EttcError, match=f"line 2 and .*line 2: question 'q0' has different {cause}"
    ):
        read(tmp_path)


def test_members_are_chosen_by_name_and_in_order(tmp_path):
    make_run(tmp_path, ["a", "b", "c"])
    (experiment,) = read(tmp_path, members=["c", "a"])
    assert experiment.votes.members == tuple(next(experiment.records()).replies) == ("c", "a")
    with pytest.raises(EttcError, match=r"no member 'd', only \['a', 'b', 'c'\]"):
        read(tmp_path, members=["d"])
