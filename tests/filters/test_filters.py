import json

import pytest
import yaml

ROWS = [
    {"question": "Which tree?", "choices": ["oak", "elm", "ash"], "answer": "B"},
    {"question": "Which other?", "choices": ["elm", "oak", "ash"], "answer": "A"},
    {"question": "And the last?", "choices": ["ash", "oak", "elm"], "answer": "C"},
]
EXTRACT = {"function": "ettc_extract", "options": "choices"}


@pytest.fixture
def task(lab):
    """Writes a plain YAML task with the given filter chains, and returns the flags that run it."""

    def write(rows=ROWS, **chains):
        folder = lab.folder / "mine"
        folder.mkdir()
        (folder / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
        config = {
            "task": "trees",
            "dataset_path": "json",
            "dataset_kwargs": {"data_files": {"test": str(folder / "rows.jsonl")}},
            "test_split": "test",
            "doc_to_text": "question",
            "doc_to_target": "answer",
            "repeats": 4,
            "generation_kwargs": {"temperature": 0.8, "until": []},
            "metric_list": [{"metric": "exact_match"}],
            "filter_list": [{"name": name, "filter": steps} for name, steps in chains.items()],
        }
        (folder / "trees.yaml").write_text(yaml.safe_dump(config))
        return "--tasks", "trees", "--include_path", folder

    return write


def rule(name):
    return [EXTRACT, {"function": name, "options": "choices"}]


def matches(run):
    row = run.results["results"]["trees"]
    return {key.partition(",")[2]: row[key] for key in row if key.startswith("exact_match,")}


def test_each_rule_answers_for_an_ensemble(lab, task):
    flags = task(ettc=rule("ettc_select"), voting=rule("ettc_voting"), pooled=rule("ettc_pooled"))
    says = {"sure": "It is the elm.", "b": "oak|oak|elm|ash", "c": "oak|oak|ash|elm"}
    members = [lab.member(name, f"says={text}") for name, text in says.items()]
    assert matches(lab.run(*lab.ensemble(*members), *flags)) == {
        "ettc": 1,
        "voting": 0,
        "pooled": 1,
    }


@pytest.mark.parametrize("offset", [0, 1])
def test_responses_meet_their_own_questions_options(lab, task, offset):
    rows = [row | {"choices": str(row["choices"])} for row in ROWS]
    flags = task(rows, vote=rule("ettc_voting"))
    model = (
        "--model",
        "ettc",
        "--model_args",
        f"members={lab.member('a', 'says=oak|elm|no idea|elm')}",
    )
    assert matches(lab.run(*model, *flags, "--offset", offset)) == {"vote": 1}


def test_a_stock_models_open_answers_are_voted_on_after_the_harnesss_own_filter(lab, task):
    steps = [{"function": "regex", "regex_pattern": r"is (\d+)"}, {"function": "ettc_select"}]
    flags = task([{"question": "How many?", "answer": "12"}], vote=steps)
    run = lab.run("--model", "dummy", "--model_args", "response=It is 12", *flags)
    assert matches(run) == {"vote": 1}


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([{"function": "ettc_extract", "options": "opts"}], "no column 'opts'"),
        ([{"function": "ettc_extract", "options": "answer"}], "options must be a list"),
        ([{"function": "ettc_select", "options": "choices"}], "put `ettc_extract` before"),
        ([EXTRACT, {"function": "take_first"}, {"function": "ettc_select"}], "needs all samples"),
    ],
)
def test_a_bad_chain_ends_the_run_with_its_cause(lab, task, steps, cause):
    assert cause in lab.refusal(
        "--model", "dummy", "--model_args", "response=elm", *task(bad=steps)
    )


def test_padding_is_no_option(lab, task):
    flags = task(
        [{"question": "Which?", "choices": ["1", "2", None], "answer": "C"}],
        v=[EXTRACT, {"function": "take_first"}],
    )
    run = lab.run("--model", "dummy", "--model_args", "response=Answer: C", *flags)
    assert matches(run) == {"v": 0}


def test_more_options_than_letters_are_refused(lab, task):
    flags = task([ROWS[0] | {"choices": list(map(str, range(27)))}], vote=rule("ettc_voting"))
    assert "27 options" in lab.refusal("--model", "dummy", *flags)
