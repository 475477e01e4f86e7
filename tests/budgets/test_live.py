"""Budgets in the real harness, on scripted members."""

import json
import sys
from collections import Counter
from dataclasses import replace

import pytest

import ettc_lmms
from ettc_lmms.budgets.budget import choose
from ettc_lmms.budgets.replaying import under
from ettc_lmms.cli import main
from support.harness import Output, spawn
from support.servers import MockServer

both = pytest.mark.parametrize("budget", ["exact", "adaptive"])
SCORES = {"ettc", "abstained", "cut_off", "spent"}


def ensemble(lab, settings="", names="abc"):
    *flags, members = lab.ensemble(*map(lab.member, names))
    return *flags, f"{members},{settings}".rstrip(",")


def assert_as_replayed(live, full, budget, risk=None, ties="hash", task="ettc_tqa"):
    votes, whole = (ettc_lmms.read_votes(run.folder, task=task) for run in (live, full))
    votes = votes.of_members([votes.members.index(member) for member in whole.members])
    expected = under(choose(budget, risk), replace(whole, ties=ties))
    assert votes.stops == expected.stops
    assert (votes.drawn == expected.drawn).all()
    replayed = ettc_lmms.replay(whole, budget, risk=risk, ties=ties)
    assert live.scores(task)["ettc"] == replayed["ettc"]
    assert live.results["ettc"][task]["budget"]["samples"] == replayed["samples"]


@both
def test_a_live_run_is_its_replay_and_a_full_run_draws_only_the_rest(lab, budget):
    lab.rows([{"answer": q % 2} for q in range(12)])
    live = lab.run(*ensemble(lab, f"budget={budget}"))
    calls = Counter(lab.calls())
    spent = live.results["ettc"]["ettc_tqa"]["budget"]
    assert spent["samples"] == sum(calls[f"sample {m}"] for m in "abc") == live.total("drawn")
    assert spent["samples"] < spent["full"] == 12 * 48
    assert spent["tokens"] == 3 * spent["samples"]
    assert max(calls[f"load {m}"] for m in "abc") <= choose(budget).rounds
    assert {key for key in live.scores() if "_stderr" not in key} == SCORES

    full = lab.run(*ensemble(lab))
    assert full.total("drawn") == 12 * 48 - spent["samples"]
    assert_as_replayed(live, full, budget)

    # Neither a full store nor the order of members changes what it uses.
    lab.calls()
    again = lab.run(*ensemble(lab, f"budget={budget}", "cab"))
    assert lab.calls() == []
    assert_as_replayed(again, full, budget)


@pytest.mark.filterwarnings("ignore:this run used ties")
def test_exact_keeps_the_first_listed_tie_rule_and_merges_equal_options(lab, monkeypatch):
    monkeypatch.setenv("ETTC_TIES", "first")
    lab.rows([{"options": ["oak", "oak", "elm", "ash"], "answer": q % 4} for q in range(12)])
    live, full = (lab.run(*ensemble(lab, each), "--repeats", 3) for each in ("budget=exact", ""))
    assert_as_replayed(live, full, "exact", ties="first")
    assert live.scores()["ettc"] == full.scores()["ettc"]


def test_two_ranks_learn_from_all_questions_and_from_each_task_apart(lab):
    lab.rows(9)
    options = "--tasks", "ettc_tqa,ettc_tqa_direct"
    argv, folder = lab.argv(*ensemble(lab, "budget=adaptive,risk=0.02"), *options)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc_per_node", 2]
    done = spawn(*argv, launcher=[*torchrun, "--standalone", "--local_addr", "127.0.0.1"])
    assert done.returncode == 0, done.stderr
    full = lab.run(*ensemble(lab), *options)
    for task in ("ettc_tqa", "ettc_tqa_direct"):
        assert_as_replayed(Output(folder), full, "adaptive", 0.02, task=task)


@both
def test_a_server_that_fails_between_rounds_is_resumed_without_paying_twice(lab, budget):
    lab.rows(6)
    with MockServer() as server:
        arguments = f"{server.model_args},retry_for_s=0,max_retries=1"
        path = lab.member("served")
        path.write_text(json.dumps({"model": "openai", "model_args": arguments}))
        *flags, members = lab.ensemble(lab.member("a"), path)
        server.fault = lambda body: (404, {}, {}) if len(server.served) >= 8 else None
        assert "mock" in lab.refusal(*flags, f"{members},budget={budget}")
        server.fault = None
        live = lab.run(*flags, f"{members},budget={budget}")
        used = live.members()["mock"]
        assert used["reused"] >= 8
        assert len(server.served) == len(set(server.served)) == used["reused"] + used["drawn"]
        assert_as_replayed(live, lab.run(*flags, members), budget)


@both
def test_a_member_that_never_varies_is_still_caught(lab, monkeypatch, budget):
    monkeypatch.setenv("GREEDY", "1")
    lab.rows(30)
    assert "never varies" in lab.refusal(*ensemble(lab, f"budget={budget}", "a"))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("budget=cheap", "budget must be exact or adaptive, not 'cheap'"),
        ("risk=0.1", "budget=adaptive only"),
        ("budget=exact,risk=0.1", "budget=adaptive only"),
        ("budget=adaptive,risk=5", "above 0 and below 0.5"),
        ("budget=adaptive,risk=5%", "above 0 and below 0.5"),
    ],
)
def test_bad_settings_are_refused_before_a_model_loads(lab, settings, cause):
    assert cause in lab.refusal(*ensemble(lab, settings))
    assert lab.calls() == []


def test_a_leaderboard_split_is_refused_before_a_model_loads(lab, shared, monkeypatch):
    monkeypatch.setenv("ETTC_DATA_DIR", str(shared / "benchmarks"))
    argv = *ensemble(lab, "budget=exact"), "--tasks", "ettc_mathvista_full", "--limit", 2
    assert "budget= cannot be used on ettc_mathvista_full" in lab.refusal(*argv)
    assert lab.calls() == []


@both
def test_the_commands_give_only_the_budgets_own_score(lab, budget, capsys, tmp_path):
    live = lab.run(*ensemble(lab, f"budget={budget}"))
    (log,) = live.folder.rglob("*_samples_*.jsonl")
    (alone := tmp_path / log.name).write_bytes(log.read_bytes())
    for path in (live.folder, alone):
        capsys.readouterr()
        assert main(["score", str(path), "--format", "json"]) == 0
        printed = json.loads(capsys.readouterr().out)
        assert printed["tasks"]["ettc_tqa"]["scores"] == {k: live.scores()[k] for k in SCORES}
        assert printed["tasks"]["ettc_tqa"]["budget"]["name"] == budget
        assert list(printed["tables"]) == ["budgeted"]
        assert ettc_lmms.score(ettc_lmms.read_votes(path)).keys() == SCORES
