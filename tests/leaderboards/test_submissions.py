import gzip
import json
from base64 import b64decode
from dataclasses import replace
from pathlib import Path

import openpyxl
import pytest

from ettc_lmms.cli import main
from ettc_lmms.report.questions import gather
from ettc_lmms.runs import read
from ettc_lmms.scoring.scores import score
from ettc_lmms.tables.results import Results
from support.runs import records, save

SILENT = "I cannot tell."


def run(lab, task, *members, more=()):
    """Each member is its replies, given in turn to every question."""
    configs = [lab.member(f"m{m}", "says=" + "|".join(each)) for m, each in enumerate(members)]
    return lab.run(*lab.ensemble(*configs), "--tasks", task, "--repeats", len(members[0]), *more)


def submitted(output):
    (folder,) = (output.folder / "submissions").iterdir()
    return folder


def load(path):
    text = path.read_text()
    return list(map(json.loads, text.splitlines())) if path.suffix == ".jsonl" else json.loads(text)


def refusal(capsys, *argv):
    capsys.readouterr()
    assert main(list(map(str, argv))) == 1
    assert not Path("submissions").exists()
    return capsys.readouterr().err


def test_mathvista_groups_equal_values_and_an_abstention_matches_no_choice(splits):
    output = run(splits, "ettc_mathvista_full", ["1/2", "0.50", "7", "7", "It is 0.52."])
    folder = submitted(output)
    rows, scores = load(folder / "output.json"), load(folder / "scores.json")
    assert [row["extraction"] for row in rows.values()] == ["", "0.5", "0"]
    assert rows["1"]["choices"] == ["elm", "oak", "oak", ""]
    assert rows["2"]["response"] == "1/2"
    assert scores["average"] == {"accuracy": 1 / 3, "correct": 1, "total": 3}
    assert scores["skills"]["skill 2"]["total"] == scores["skills"]["logic"]["correct"] == 1
    assert output.scores("ettc_mathvista_full")["ettc"] == 1 / 3
    assert output.records("ettc_mathvista_full")[0]["prompt"] == "Hint: answer.\nQuestion: Q1?"


def test_mathvision_takes_the_gold_options_text_and_boxes_the_answer(splits):
    folder = submitted(run(splits, "ettc_mathvision_full", ["Answer: (E)", "Answer: (E)", "0.5"]))
    first = load(folder / "output.jsonl")[0]
    assert first == {"id": "1", "response": r"\boxed{E}", "full_response": "Answer: (E)"}
    scores = load(folder / "scores.json")
    assert (scores["-all"], scores["logic_level1"]) == ("2/3=66.67%", "1/1=100.0%")


def test_mmmu_keeps_repeated_options_apart_and_sends_every_picture_in_order(splits):
    output = run(splits, "ettc_mmmu_full", ["(C)", "(C)", "{sizes}"])
    assert load(submitted(output) / "output.json")["validation_Art_Theory_1"] == "C"
    scores = load(submitted(output) / "scores.json")
    assert scores["Overall-Art and Design"] == scores["Art_Theory"] == {"num": 1, "acc": 1.0}
    texts = output.texts("ettc_mmmu_full")["validation_Art_Theory_1", "m0"]
    assert "[(31, 32), (32, 32), (33, 32)]" in texts


def test_several_right_answers_are_each_right_but_do_not_pool_their_votes(splits):
    replies = ["Tampa", "Tampa", "Florida", "Florida", "Miami", "Miami", "Miami"]
    scores = run(splits, "ettc_mmmu_full", replies).scores("ettc_mmmu_full")
    assert scores["ettc"] == 0
    assert scores["mean_sample"] == pytest.approx(4 / 7 / 2)


def test_mmstars_spreadsheet_holds_only_text(splits):
    folder = submitted(run(splits, "ettc_mmstar_full", ["=1+1 \x01 Answer: B"] * 2))
    header, *rows = openpyxl.load_workbook(folder / "output.xlsx").active.iter_rows()
    cells = {name.value: cell for name, cell in zip(header, rows[1], strict=True)}
    assert cells["prediction"].value == cells["answer"].value == "B"
    assert cells["response"].value == "=1+1 \ufffd Answer: B"
    assert cells["response"].data_type == cells["question"].data_type == "s"
    assert load(folder / "scores.json") == {
        "final score": 0.5, "math": 0.5, "math(part 0)": 0, "math(part 1)": 1,
    }  # fmt: skip


def test_scienceqa_takes_its_ids_from_the_official_file(splits, capsys):
    output = run(splits, "ettc_scienceqa_full", ["(B)", "(B)"])
    scores = load(submitted(output) / "scores.json")
    assert scores["acc_has_image"] == scores["acc_has_text"] == scores["acc_grade_1_6"] == "100.00"
    assert scores["acc_no_context"] == scores["acc_grade_7_12"] == "0.00"
    rows = {"3": ("train", "Zero?", 0), "4": ("test", "One?", 1), "9": ("test", "Two?", 0)}
    problems = {
        id: dict(zip(("split", "question", "answer"), row, strict=True)) for id, row in rows.items()
    }
    argv = "submit", str(output.folder), "--problems", "problems.json"
    Path("problems.json").write_text(json.dumps(dict(reversed(problems.items()))))
    assert "question 9 of problems.json is not the run's" in refusal(capsys, *argv)
    Path("problems.json").write_text(json.dumps(problems))
    assert main(argv) == 0
    written = Path("submissions/ettc_scienceqa_full_ettc/output.json")
    assert load(written) == {"results": {"4": 1, "9": 1}}


@pytest.mark.parametrize("task", ["ettc_mathvista_test", "ettc_mmmu_test"])
def test_a_split_without_labels_gives_predictions_and_no_score(splits, capsys, task):
    output = run(splits, task, ["Answer: 2", "Answer: (B)", "Answer: 2"])
    assert {key.removesuffix("_stderr") for key in output.scores(task)} == {"abstained", "cut_off"}
    folder = submitted(output)
    assert [row["answer"] for row in load(folder / "responses.jsonl")] in (["B", "2"], ["B", "2.0"])
    assert not (folder / "scores.json").exists()
    assert "true_false" not in (folder / "output.json").read_text()
    assert "labels are withheld" in refusal(capsys, "score", output.folder)


def test_each_rule_has_its_own_answer_response_and_folder(splits):
    members = ["Sure: 7"] * 3, ["2", "2", "3"], ["2", "4", "2"]
    output = run(splits, "ettc_mathvista_full", *members)
    for rule in ("voting", "ettc", "ettc"):
        assert main(["submit", str(output.folder), "--rule", rule]) == 0
    folders = sorted(Path("submissions").iterdir())
    assert [folder.name.rpartition("_")[2] for folder in folders] == ["ettc", "ettc-2", "voting"]
    last = [load(folder / "responses.jsonl")[-1] for folder in folders]
    assert last[0] == {"id": "3", "answer": "7", "member": "m0", "response": "Sure: 7"}
    assert last[2]["answer"] == last[2]["response"] == "2"
    statement = " ".join((folders[2] / "statement.txt").read_text().split())
    for said in ("ensemble of 3 models", "m1: 3 samples", "Rule: voting", "lmms-eval 0.7.3"):
        assert said in statement


@pytest.mark.parametrize("task", ["ettc_mathvista_full", "ettc_mmmu_full", "ettc_mathvision_full"])
def test_saved_runs_score_as_the_harness_did(splits, task):
    members = ["Tampa", "(E)", "1/2"], ["Florida", "Florida", "7"], ["0.5", "(C)", SILENT]
    output = run(splits, task, *members)
    table = output.scores(task)
    (log,) = output.folder.rglob("*_samples_*.jsonl")
    Path(log.name).write_bytes(log.read_bytes())
    for found in (read(output.folder), read(output.folder, reextract=True), read(log.name)):
        scores = score(found[0].votes)
        keys = "ettc", "voting", "pooled", "oracle", "mean_sample", "abstained"
        assert {key: scores[key] for key in keys} == {key: table[key] for key in keys}
    alone = read(output.folder, members=["m1"])[0]
    assert score(alone.votes)["ettc"] == table["vote[m1]"]
    assert main(["score", str(output.folder), "--show", "all"]) == 0


def test_the_report_knows_every_right_answer(splits):
    output = run(splits, "ettc_mmmu_full", ["Tampa", "Miami", "Florida"])
    index = gather(Results.of(read(output.folder)), limit=2).listing
    question = json.loads(gzip.decompress(b64decode(index)))["tasks"][0]["questions"][1]
    assert [question["options"][code][1] for code in question["right"]] == ["florida", "tampa"]
    assert question["options"][question["gold"]][1] == "Tampa"


def test_what_cannot_be_submitted(splits, capsys):
    limited = run(splits, "ettc_mathvista_full", ["7", "8"], more=("--limit", 2))
    assert not (limited.folder / "submissions").exists()
    assert "lacks 1 of MathVista testmini's 3" in refusal(capsys, "submit", limited.folder)
    subset = run(splits, "ettc_mathvista", ["A", "B"])
    assert "paper's task, and lacks 2 of" in refusal(capsys, "submit", subset.folder)
    other = run(splits, "ettc_tqa", ["A", "B"])
    assert "has no leaderboard" in refusal(capsys, "submit", other.folder)
    for rule in ("supervised", "oracle"):
        assert "uses labels" in refusal(capsys, "submit", limited.folder, "--rule", rule)


def test_a_budgeted_run_of_the_whole_split_is_not_submitted(splits, capsys):
    budget = {"name": "exact", "full": 32, "answer": 0}
    rows = (replace(row, budget=budget) for row in records(questions=2, samples=2))
    path = save(splits.folder / "stopped", rows, benchmark="mmstar_full")
    assert "a budget stopped the sampling of ettc_mmstar_full" in refusal(capsys, "submit", path)
