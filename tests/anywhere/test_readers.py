import json

import pandas as pd
import pytest

from ettc_lmms import EttcError, read_votes
from ettc_lmms.runs import read

ROW = {"question": "Which?", "A": "oak", "B": None, "C": "12", "answer": "C", "category": "trees"}
ROWS = [
    {"index": 1, **ROW, "prediction": "It has\t12.\nAnswer: 12"},
    {"index": 2, **ROW, "prediction": "None"},
    {"index": 3, **ROW, "prediction": "A\nFailed to obtain answer via API."},
    {"index": 4, **ROW, "A": None, "C": None, "answer": "7", "prediction": "7"},
]
STAMP = "2026-01-02T03-04-05.678"


def predictions(folder, kind, rows=ROWS, model="my_model"):
    path = folder / model / "T20260102-030405" / f"{model}_MMMU_DEV_VAL.{kind}"
    path.parent.mkdir(parents=True)
    table = pd.DataFrame(rows)
    if kind == "xlsx":
        table.to_excel(path, index=False)
    elif kind == "tsv":
        table.to_csv(path, sep="\t", index=False, quoting=1)
    elif kind == "csv":  # as saved again from a spreadsheet
        path.write_text("Run 3\n\n" + table.rename(columns=str.upper).to_csv(sep=";"))
    else:
        path.write_text(json.dumps(table.to_dict("records"), indent=4))
    return path


@pytest.mark.parametrize("kind", ["xlsx", "tsv", "json", "csv"])
def test_a_prediction_file_gives_its_multiple_choice_rows(tmp_path, kind):
    (experiment,) = read(predictions(tmp_path, kind))
    assert (experiment.task, experiment.votes.members) == ("MMMU_DEV_VAL", ("my_model",))
    assert list(experiment.votes.choices.ravel()) == [2, 1, -1]
    assert any("1 of the 4 questions" in note for note in experiment.notes)


def test_several_models_predictions_are_an_ensemble(tmp_path):
    files = [predictions(tmp_path, kind, ROWS[:2], kind) for kind in ("xlsx", "json")]
    assert read_votes(*files).choices.shape == (2, 2, 1)


def test_mathvistas_options_are_a_list(tmp_path):
    row = {"index": 1, "question": "?", "choices": "['B', 'A']", "answer": "B", "prediction": "(A)"}
    votes = read_votes(predictions(tmp_path, "xlsx", [row | {"answer_option": "A"}]))
    assert (votes.choices.item(), votes.gold.item()) == (0, 0)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [([ROWS[0], ROWS[0]], "line 3: the id 1 is also on line 2"), (ROWS[3:], "lacks options")],
)
def test_bad_predictions_are_refused(tmp_path, rows, cause):
    with pytest.raises(EttcError, match=cause):
        read(predictions(tmp_path, "xlsx", rows))


@pytest.mark.parametrize("kind", ["xlsx", "tsv", "json"])
def test_a_cut_prediction_file_is_refused(tmp_path, kind):
    path = predictions(tmp_path, kind)
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(EttcError, match=r"not a readable|cut short|cells stand"):
        read(path)


def log(folder, prompt="Which?\nA. oak\nB. elm\nAnswer:", resps=(("elm", "A", "?"),), questions=2):
    path = folder / "owner__tiny" / f"samples_my_trees_{STAMP}.jsonl"
    path.parent.mkdir()
    line = {"doc": {"choices": ["oak", "elm"]}, "target": "B", "resps": resps, "doc_hash": ""}
    line["arguments"] = {"gen_args_0": {"arg_0": prompt}}
    lines = [line | {"doc_id": i, "filter": chain} for chain in "ab" for i in range(2)]
    path.write_text("".join(json.dumps(each) + "\n" for each in lines))
    counts = {"n-samples": {"my_trees": {"effective": questions}}}
    path.with_name(f"results_{STAMP}.json").write_text(json.dumps(counts))
    return path


@pytest.mark.parametrize(
    "prompt",
    ["Which?\nA. oak\nB. elm\nSo:", [json.dumps([{"content": "?\nA. oak\nB. elm"}])], "Which?"],
)
def test_an_lm_eval_log_gives_each_sample_once(tmp_path, prompt):
    log(tmp_path, prompt)
    votes = read_votes(tmp_path, task="my_trees")
    assert (votes.members, votes.choices.tolist()) == (("tiny",), [[[1, 0, -1]]] * 2)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"resps": [[["-1.5", "False"]], [["-2", "False"]]]}, "log-likelihoods"),
        ({"resps": [[]]}, "line 1: the field 'resps'"),
        ({"questions": 3}, "holds 2 of 3 questions"),
    ],
)
def test_a_bad_lm_eval_log_is_refused(tmp_path, fault, cause):
    with pytest.raises(EttcError, match=cause):
        read(log(tmp_path, **fault))
