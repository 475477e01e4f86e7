"""`replay`, and what the other commands make of budgeted runs."""

import json
from dataclasses import replace

import pytest

import ettc_lmms
from ettc_lmms.budgets.exact import Exact
from ettc_lmms.budgets.replaying import under
from ettc_lmms.cli import main
from ettc_lmms.scoring.rules import RULES, entropy
from support.runs import make_run, records, save


def stopped_run(folder, questions=20, answer=0, **header):
    budget = {"name": "adaptive", "risk": 0.05, "full": 32, "answer": answer}
    rows = (replace(row, budget=budget) for row in records(questions=questions, samples=2))
    return save(folder, rows, **header)


@pytest.fixture
def ettc(capsys):
    def run(*argv):
        code, printed = main(list(map(str, argv))), capsys.readouterr()
        return printed.err if code else printed.out

    return run


def test_the_command_and_the_function_agree(tmp_path, ettc):
    run = make_run(tmp_path, questions=40)
    votes = ettc_lmms.read_votes(run)
    printed = json.loads(ettc("replay", run, "--format", "json"))
    rows = {row["budget"]: row for row in printed["tables"]["budgets"]["rows"]}
    assert rows["none"]["samples"] == 40 * 32
    assert rows["none"]["ettc"] == rows["exact"]["ettc"] == ettc_lmms.score(votes)["ettc"]
    for name, budget in (("exact", "exact"), ("adaptive, risk 0.05", "adaptive")):
        found = ettc_lmms.replay(votes, budget=budget)
        assert found == {key: rows[name][key] for key in ("ettc", "samples", "spent", "changed")}


def test_the_command_takes_one_budget_or_risks(tmp_path, ettc):
    run = make_run(tmp_path)
    assert "adaptive" not in ettc("replay", run, "--budget", "exact")
    assert ettc("replay", run, "--risk", 0.2, 0.3).count("adaptive, risk") == 2
    assert "below 0.5" in ettc("replay", run, "--risk", "nan")
    assert "budget=adaptive only" in ettc("replay", run, "--budget", "exact", "--risk", 0.1)


def test_no_other_rule_answers_from_stopped_samples(tmp_path):
    stopped = under(Exact(), ettc_lmms.read_votes(make_run(tmp_path)))
    for use in (*(RULES[key] for key in RULES if key != "ettc"), entropy, ettc_lmms.replay):
        with pytest.raises(ettc_lmms.EttcError, match="a budget stopped these samples"):
            use(stopped)


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        (["score", "--members", "small"], "some of its members"),
        (["score", "--ties", "first"], "change its tie rule"),
        (["score", "--reextract"], "extracted again"),
        (["score", "--show", "entropy"], "a budget stopped these samples"),
        (["score", "--compare", "ettc", "voting"], "a budget stopped these samples"),
        (["replay"], "a budget stopped these samples"),
    ],
)
def test_what_a_budgeted_run_cannot_support_is_refused(tmp_path, ettc, argv, cause):
    assert cause in ettc(argv[0], stopped_run(tmp_path), *argv[1:])


def test_a_budgeted_run_is_never_joined(tmp_path, ettc):
    stopped_run(tmp_path)
    make_run(tmp_path / "trial", questions=5)
    assert "only the budgeted run" in " ".join(ettc("score", tmp_path).split())
    make_run(tmp_path / "other", members=["third"])
    assert "cannot be joined" in ettc("score", tmp_path)
    make_run(tmp_path / "full")
    printed = ettc("score", tmp_path)
    assert "Voting" in printed and "Passed over" in printed and "under a budget" not in printed


@pytest.mark.parametrize("answer", [4, "A", -1])
def test_a_damaged_answer_is_refused(tmp_path, ettc, answer):
    assert "line 2" in ettc("score", stopped_run(tmp_path, answer=answer))


@pytest.mark.parametrize("form", ["table", "csv", "markdown", "latex"])
def test_every_format_shows_the_budgets_score(tmp_path, ettc, form):
    printed = ettc("score", stopped_run(tmp_path), "--format", form)
    assert "adaptive, risk 0.05" in printed and "Voting" not in printed


def test_the_report_has_the_curve_for_full_runs_and_one_table_for_budgeted_ones(tmp_path, ettc):
    page = tmp_path / "report.html"
    stopped_run(tmp_path / "runs", benchmark="leaves")
    ettc("report", tmp_path / "runs", "-o", page)
    assert 'id="table-budgeted"' in page.read_text() and "Voting" not in page.read_text()
    make_run(tmp_path / "runs")
    ettc("report", tmp_path / "runs", "-o", page)
    assert all(f'id="table-{name}"' in page.read_text() for name in ("budgets", "budgeted"))
    assert 'download="budgets-1-trees.pdf"' in page.read_text()
