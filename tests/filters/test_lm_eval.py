"""Through lm-evaluation-harness, where it is installed."""

import json
from itertools import cycle

import pytest
import yaml

from ettc_lmms import read_votes, score

evaluator = pytest.importorskip("lm_eval.evaluator")
loggers = pytest.importorskip("lm_eval.loggers")
tasks = pytest.importorskip("lm_eval.tasks")
dummy = pytest.importorskip("lm_eval.models.dummy")


class Scripted(dummy.DummyLM):
    def __init__(self, says):
        super().__init__()
        self.says = cycle(says)

    def generate_until(self, requests, disable_tqdm=False):
        return [next(self.says) for _ in requests]


def evaluate(folder, says, steps):
    """Return the score, and leave the sample log in `folder / "out"`."""
    rows = [
        {"q": f"Tree {i}?", "choices": ["oak", "elm", "ash"][:: 1 if i % 2 else -1], "gold": "A"}
        for i in range(12)
    ]
    (folder / "rows.json").write_text(json.dumps(rows))
    config = {
        "task": "my_trees",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(folder / "rows.json")}},
        "test_split": "test",
        "doc_to_text": "{{q}}{% for c in choices %}\n{{'ABC'[loop.index0]}}. {{c}}{% endfor %}\n",
        "doc_to_target": "gold",
        "repeats": len(says),
        "metric_list": [{"metric": "exact_match"}],
        "filter_list": [
            {"name": "vote", "filter": steps},
            {"name": "first", "filter": [{"function": "take_first"}]},
        ],
    }
    (folder / "trees.yaml").write_text(yaml.safe_dump(config))
    tracker = loggers.EvaluationTracker(output_path=str(folder / "out"))
    results = evaluator.simple_evaluate(
        Scripted(says),
        model_args="pretrained=owner/tiny",
        tasks=["my_trees"],
        task_manager=tasks.TaskManager(include_path=str(folder), include_defaults=False),
        evaluation_tracker=tracker,
    )
    samples = results.pop("samples")
    tracker.save_results_aggregated(results, samples)
    tracker.save_results_samples("my_trees", samples["my_trees"])
    return results["results"]["my_trees"]["exact_match,vote"]


OURS = [{"function": name, "options": "choices"} for name in ("ettc_extract", "ettc_voting")]


def test_the_filters_vote_on_each_questions_own_options(tmp_path):
    assert evaluate(tmp_path, ["elm", "It is the oak.", "oak", "no idea"], OURS) == 0.5


def test_its_log_gives_the_filters_score_ties_included(tmp_path):
    voted = evaluate(tmp_path, ["A", "B"], OURS)
    votes = read_votes(tmp_path / "out", task="my_trees")
    assert (votes.members, votes.choices.shape) == (("tiny",), (12, 1, 2))
    assert 0 < voted == score(votes)["voting"] < 1


def test_a_filter_follows_the_harnesss_own(tmp_path):
    steps = [{"function": "regex", "regex_pattern": r"is (\w)"}, {"function": "ettc_pooled"}]
    assert evaluate(tmp_path, ["is B", "is A", "is A", "no", "no", "no"], steps) == 1
