import json

import pytest

from ettc_lmms import cli
from ettc_lmms.runs import read

ROWS = """id,question,A,B,answer,image,category
q1,Which tree?,oak,elm,elm,pictures/red.png,trees
q2,Which leaf?,lobed,round,A,pictures/blue.png,leaves
"""
STOCK = "--model", "scripted", "--model_args", "says=Answer: B"


def named(bench, task="trees"):
    return "--tasks", task, "--include_path", bench.folder


def test_an_ensemble_gets_its_scores_and_report(lab, bench, capsys):
    bench.write(ROWS)
    members = lab.member("one", "says=Answer: B"), lab.member("two", "says=Answer: A|Answer: B")
    output = lab.run(*lab.ensemble(*members), *named(bench))
    assert output.scores("trees")["ettc"] == 0.5
    assert [record["categories"] for record in output.records("trees")] == [
        {"category": "trees"},
        {"category": "leaves"},
    ]
    capsys.readouterr()
    cli.main(["score", str(output.folder), "--show", "all", "--format", "json"])
    assert "leaves" in json.dumps(json.loads(capsys.readouterr().out))
    cli.main(["report", str(output.folder), "-o", str(page := lab.folder / "report.html")])
    assert "leaves" in page.read_text()


def test_a_file_is_a_task_and_its_rows_are_never_stale(lab, bench):
    member = lab.ensemble(lab.member("one", "says=Answer: B"))
    path = bench.write(ROWS, "direct: true\nrepeats: 2")
    first = lab.run(*member, "--tasks", path)
    bench.write(ROWS.replace("lobed,round", "round,lobed").replace(",A,p", ",B,p"), "direct: true")
    second = lab.run(*member, "--tasks", path, "--repeats", 2)
    assert (first.scores("trees")["ettc"], second.scores("trees")["ettc"]) == (0.5, 1)
    assert (second.total("reused"), second.total("drawn")) == (2, 2)
    assert "ONLY SIMPLY" in second.records("trees")[0]["prompt"]


def test_equivalent_open_answers_vote_together(lab, bench):
    bench.write("question,answer\nShare?,0.50\nWhere?,The Hague\n", "columns: {options: []}")
    says = "3|3|3|1/2|0.5|0.5 litres|.50|hague"
    member = lab.member("one", "says=" + "|".join(f"Answer: {each}" for each in says.split("|")))
    output = lab.run(*lab.ensemble(member), *named(bench))
    assert output.scores("trees")["ettc"] == 0.5
    assert output.scores("trees")["mean_sample"] == (4 / 8 + 1 / 8) / 2
    assert len(read(output.folder, reextract=True)[0].votes.ids) == 2


@pytest.mark.parametrize("task", ["trees", "forest", "ettc_tqa,trees"])
@pytest.mark.parametrize("ensemble", [False, True])
def test_a_bad_row_stops_the_run_before_a_model_loads(lab, bench, task, ensemble):
    bench.write(ROWS.replace("pictures/blue.png", "rows.csv"))
    (bench.folder / "forest.yaml").write_text("group: forest\ntask: [{task: trees, repeats: 2}]\n")
    model = lab.ensemble(lab.member("one")) if ensemble else STOCK
    assert "rows.csv, line 3 (id q2): the image" in lab.refusal(*model, *named(bench, task))
    assert lab.calls() == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("data:", "date:", "line 3: there is no key 'date'"),
        ("task: ", "name: ", "needs a line that names the task"),
        ("class:", "klass:", "needs the line: class"),
        ("!function ", "", "needs the line: class"),
        ("tasks.task", "task", "The line should be: class"),
        ("data: ", "data: [", "cannot be read as YAML"),
        ("trees", "tress", "there is no task 'trees'. Did you mean 'tress'?"),
    ],
)
def test_a_bad_task_file_stops_the_run_before_a_model_loads(lab, bench, old, new, message):
    path = bench.write(ROWS)
    path.write_text(path.read_text().replace(old, new))
    assert message in lab.refusal(*STOCK, *named(bench))
    assert lab.calls() == []


def test_no_other_task_is_run_under_the_users_name(lab, bench):
    bench.write(ROWS, task="mmstar")
    assert "both name the task 'mmstar'" in lab.refusal(*STOCK, *named(bench, "mmstar"))
    (bench.folder / "copy.yaml").write_text(bench.write(ROWS).read_text())
    assert "both name the task 'trees'" in lab.refusal(*STOCK, *named(bench))


@pytest.mark.parametrize(
    ("typed", "tasks"), [("bench", {"bench"}), ("./bench", {"bench", "trees"})]
)
def test_a_folder_may_have_a_tasks_name(lab, bench, monkeypatch, typed, tasks):
    monkeypatch.chdir(bench.folder.parent)
    bench.write(ROWS)
    (backups := bench.folder / ".ipynb_checkpoints").mkdir()
    (backups / "bench.yaml").write_text(bench.write(ROWS, task="bench").read_text())
    output = lab.run(*STOCK, *named(bench, typed))
    assert {task: output.scores(task)["ettc"] for task in output.results["ettc"]} == dict.fromkeys(
        tasks, 0.5
    )
