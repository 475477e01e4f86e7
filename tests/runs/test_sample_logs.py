import gzip
import json
import shutil

import pytest
import yaml

import ettc_lmms
from ettc_lmms import EttcError
from ettc_lmms.cli import main
from ettc_lmms.runs import read
from ettc_lmms.runs.formats.prompt_options import options_in

DOCS = [
    {"prompt": "Which tree?\nA. oak\nB. elm\nC. ash\nAnswer with a letter.", "answer": "B"},
    {"prompt": "How many?\nOptions: A: 12, B: 15", "answer": "12"},
    {"prompt": "How tall is it?", "answer": "7"},
]


def stock_task(lab, name="mine", docs=DOCS, **config):
    data = lab.folder / f"{name}.json"
    data.write_text(json.dumps(docs))
    config = {
        "task": name,
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(data)}, "cache_dir": str(lab.folder / "hf")},
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": "prompt",
        "doc_to_target": "answer",
        "generation_kwargs": {"until": []},
        "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
        **config,
    }
    (lab.folder / f"{name}.yaml").write_text(yaml.safe_dump(config))
    return "--include_path", lab.folder, "--tasks", name


def dummy(response):
    return "--model", "dummy", "--model_args", f"response={response}"


def test_another_tasks_log_gives_its_multiple_choice_questions(lab):
    (experiment,) = read(lab.run(*dummy("B"), *stock_task(lab)).folder)
    assert (experiment.task, experiment.votes.members) == ("mine", ("dummy",))
    assert experiment.votes.gold.tolist() == [1, 0]
    assert ettc_lmms.score(experiment.votes)["voting"] == 0.5
    assert "1 of the 3 questions" in experiment.notes[0]
    assert "take_first_k" in experiment.notes[1]


def test_the_filter_chain_that_kept_all_repeats_is_read_once(lab):
    chains = [
        {"name": "first", "filter": [{"function": "take_first"}]},
        {"name": "all", "filter": [{"function": "take_first_k", "k": 3}]},
    ]
    task = stock_task(lab, repeats=3, filter_list=chains)
    run = lab.run(*dummy("B"), *task)
    assert read(run.folder)[0].votes.choices.tolist() == [[[1, 1, 1]]] * 2


def test_an_ensembles_log_of_another_task_keeps_its_members_apart(lab):
    steps = [{"function": "ettc_extract", "options": ["x", "y"]}, {"function": "ettc_select"}]
    task = stock_task(
        lab,
        repeats=2,
        generation_kwargs={"until": [], "temperature": 0.8, "do_sample": True},
        filter_list=[{"name": "ettc", "filter": steps}],
        reasoning_tags="none",
    )
    run = lab.run(*lab.ensemble(lab.member("a", "says=A"), lab.member("b", "says=B")), *task)
    assert read(run.folder)[0].votes.choices.tolist() == [[[0, 0], [1, 1]]] * 2


def test_a_log_without_options_is_refused_alone_and_passed_over_in_a_folder(lab):
    task = stock_task(lab, docs=DOCS[2:])
    run = lab.run(*dummy("B"), *task, "--tasks", "mine,ettc_tqa")
    (log,) = run.folder.rglob("*_samples_mine.jsonl")
    with pytest.raises(EttcError, match="line 1: neither its prompts nor its metrics list"):
        read(log)
    (experiment,) = read(run.folder)
    assert f"Passed over {log}" in experiment.notes[0]


def test_an_ettc_log_gives_way_to_its_run_file_and_also_reads_alone(lab, monkeypatch, capsys):
    monkeypatch.setenv("ETTC_TIES", "first")
    lab.rows([{"answer": i % 4} for i in range(30)])
    run = lab.run(*lab.ensemble(lab.member("b"), lab.member("a")), "-n", 4)
    table = {key: value for key, value in run.scores().items() if "_stderr" not in key}

    def printed(*arguments):
        capsys.readouterr()
        assert main(["score", *map(str, arguments), "--format", "json"]) == 0
        found = json.loads(capsys.readouterr().out)
        assert not found["notes"]
        return found["tasks"]["ettc_tqa"]["scores"]

    (results,), (log,) = (run.folder.rglob(name) for name in ("*_results.json", "*_samples_*"))
    assert printed(run.folder) == printed(results) == table
    assert printed(shutil.copy(log, lab.folder), "--ties", "first") == table
    next(run.folder.rglob("*.gz")).unlink()
    assert printed(run.folder) == table
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:9]))
    with pytest.raises(EttcError, match="line 10: the file is cut short"):
        read(run.folder)


def logged(folder, *rows):
    path = folder / "20270101_000000_samples_mine.jsonl"
    line = {"target": "A", "filtered_resps": "A", "input": DOCS[0]["prompt"]}
    path.write_text(
        "".join(json.dumps({"doc_id": n, **line, **r}) + "\n" for n, r in enumerate(rows))
    )
    return path


def test_a_metrics_id_and_options_come_before_the_position_and_the_prompt(tmp_path):
    metric = {"question_id": "p7", "choices": ["2", "4"]}
    (record,) = read(logged(tmp_path, {"target": "4", "judge": metric}))[0].records()
    assert (record.id, record.options, record.gold) == ("p7", ("2", "4"), 1)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"filtered_resps": [["-1.5", "False"], ["-0.2", "True"]]}, "it holds log-likelihoods"),
        ({"target": "?"}, "the target '.' is none of the options"),
        ({"input": None}, "the field 'input' cannot be null"),
    ],
)
def test_what_a_log_lacks_is_named(tmp_path, row, message):
    with pytest.raises(EttcError, match=f"line 1: {message}"):
        read(logged(tmp_path, row))


@pytest.mark.parametrize(
    ("prompt", "options"),
    [
        ("Q?\n(A) x, B. y\n(B) z", ("x, B. y", "z")),
        ("Example:\nA. p\nB. q\nC. r\nAnswer: A\n\nQ?\nA. x\nB. y\nAnswer:", ("x", "y")),
        (
            "Q?\nOptions: A: x = 1\nf(x), B: x = 2\ng(x)\nAnswer now.",
            ("x = 1\nf(x)", "x = 2\ng(x)"),
        ),
        ("North of (street A) are 7, east of (street B) are 8. How many?", ()),
        ("A. Lincoln was born when?", ()),
    ],
)
def test_options_in_a_prompt(prompt, options):
    assert options_in(prompt) == options


def test_options_in_mathvistas_own_prompts(shared):
    with gzip.open(shared / "benchmarks" / "metadata" / "mathvista_testmini.jsonl.gz") as file:
        for row in map(json.loads, file):
            assert options_in(row["query"]) == tuple(map(str.strip, row["choices"] or ()))
