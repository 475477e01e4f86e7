import math
import statistics

import pytest
import yaml

import ettc_lmms

VISUAL = ["mathvista", "mathvision", "tqa", "scienceqa", "mmstar", "mmmu"]


def test_scores_and_standard_errors_are_those_worked_by_hand(lab):
    lab.rows([{"answer": 0}, {"answer": 1}, {"answer": 1}, {"answer": 2}])
    sure, split, other = (
        lab.member(name, f"says={says}")
        for name, says in {"sure": "B", "split": "A|A|A|C", "other": "A|A|C|D"}.items()
    )
    scores = lab.run(*lab.ensemble(sure, split, other), "-n", 4).scores()
    expected = {"ettc": 0.5, "voting": 0.25, "pooled": 0.25, "oracle": 0.75, "vote[sure]": 0.5}
    assert {key: scores[key] for key in expected} == expected
    assert scores["sample[split]"] == (0.75 + 0.25) / 4
    assert scores["mean_sample"] == pytest.approx((0.5 + 0.25 + 0.1875) / 3)
    assert scores["ettc_stderr"] == pytest.approx(statistics.stdev([0, 1, 1, 0]) / 2)


def test_the_table_the_run_file_and_the_sample_log_give_the_same_numbers(lab):
    lab.rows([{"answer": i % 4} for i in range(40)])
    run = lab.run(*lab.ensemble(lab.member("a"), lab.member("b")))
    table = {key: value for key, value in run.scores().items() if "_stderr" not in key}
    (log,) = run.folder.glob("*_samples_*")
    alone = lab.folder / log.name
    alone.write_bytes(log.read_bytes())
    for source in (run.folder, alone):
        assert ettc_lmms.score(ettc_lmms.read_votes(source)) == table


@pytest.mark.parametrize("group", ["ettc", "ettc_direct"])
def test_a_group_is_the_unweighted_mean_with_its_own_standard_error(
    lab, shared, monkeypatch, group
):
    monkeypatch.setenv("ETTC_DATA_DIR", str(shared / "benchmarks"))
    run = lab.run("--model", "scripted", "--tasks", group, "--limit", 0.2, "-n", 3)
    names = [group.replace("ettc", f"ettc_{benchmark}") for benchmark in VISUAL]
    asked = [run.results["n-samples"][name]["effective"] for name in names]
    assert asked == [23, 23, 5, 29, 23, 15]
    for key in ("ettc", "voting", "pooled", "oracle", "abstained", "sample[scripted]"):
        values = [run.scores(name)[key] for name in names]
        errors = [run.scores(name)[f"{key}_stderr"] for name in names]
        assert run.scores(group)[key] == pytest.approx(statistics.mean(values))
        assert run.scores(group)[f"{key}_stderr"] == pytest.approx(math.hypot(*errors) / 6)
        assert run.results["groups"][group][f"{key},none"] == run.scores(group)[key]


def test_a_users_own_weighted_group_can_hold_our_tasks(lab):
    metrics = [{"metric": "voting", "weight_by_size": True}]
    group = {"group": "mine", "task": ["ettc_tqa", "ettc_demo"], "aggregate_metric_list": metrics}
    (lab.folder / "mine.yaml").write_text(yaml.safe_dump(group))
    run = lab.run("--model", "dummy", "--tasks", "mine", "--include_path", lab.folder)
    right = 3 * run.scores()["voting"] + 6 * run.scores("ettc_demo")["voting"]
    assert run.scores("mine")["voting"] == pytest.approx(right / 9)


def test_offset_and_limit_choose_the_questions(lab):
    lab.rows([{"answer": i % 4} for i in range(8)])
    run = lab.run("--model", "dummy", "--offset", 6, "--limit", 5)
    assert [(record["id"], record["gold"]) for record in run.records()] == [("6", 2), ("7", 3)]
    assert run.results["n-samples"]["ettc_tqa"] == {"original": 8, "effective": 2}


def test_the_result_records_the_prompt_the_tie_rule_and_both_counts(lab, monkeypatch):
    monkeypatch.setenv("ETTC_PROMPT", "authors")
    monkeypatch.setenv("ETTC_TIES", "first")
    members = lab.member("says_b", "says=B"), lab.member("says_a", "says=A")
    run, swapped = lab.run(*lab.ensemble(*members)), lab.run(*lab.ensemble(*members[::-1]))
    assert (run.scores()["ettc"], swapped.scores()["ettc"]) == (0, 1)
    for each in (run, swapped):
        assert ettc_lmms.score(ettc_lmms.read_votes(each.folder))["ettc"] == each.scores()["ettc"]
    header = run.results["ettc"]["ettc_tqa"]
    assert (header["ties"], header["available"], header["paper"]) == ("first", 3, 3285)
    assert "Options:\noak\nelm\n" in run.records()[0]["prompt"]


def test_the_python_api_gives_the_same_scores_as_the_command(lab):
    from lmms_eval.evaluator import simple_evaluate

    members = f"members={lab.member('a')}+{lab.member('b')}"
    command = lab.run("--model", "ettc", "--model_args", members).results["results"]
    assert (
        simple_evaluate(model="ettc", model_args=members, tasks=["ettc_tqa"])["results"] == command
    )
