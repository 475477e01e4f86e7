import json

import datasets
import pytest
import yaml
from PIL import Image

from support import checkpoints, scripted

QUESTION = "Which tree?\nA. oak\nB. elm\nC. ash\nAnswer with a letter."
PICTURES = [Image.new("RGBA", (40, 40), (9, 0, 0, 0)), Image.new("P", (3, 5), 7)]


@pytest.fixture
def task(lab):
    """Writes a task that asks for one greedy answer, and returns the flags that run it."""

    def write(pictures=PICTURES, **config):
        folder = lab.folder / "mine"
        folder.mkdir(exist_ok=True)
        rows = [
            {"question": f"{i}. {QUESTION}", "image": picture, "answer": "B"}
            for i, picture in enumerate(pictures)
        ]
        datasets.Dataset.from_list(rows).to_parquet(folder / "rows.parquet")
        config = {
            "task": "trees",
            "dataset_path": "parquet",
            "dataset_kwargs": {"data_files": {"test": str(folder / "rows.parquet")}},
            "test_split": "test",
            "description": "Botany. ",
            "doc_to_visual": "image",
            "doc_to_text": "question",
            "doc_to_target": "answer",
            "generation_kwargs": {"max_new_tokens": 9, "do_sample": False, "top_p": 0, "until": []},
            "metric_list": [{"metric": "exact_match"}],
            **config,
        }
        (folder / "trees.yaml").write_text(yaml.safe_dump(config))
        return "--tasks", "trees", "--include_path", folder

    return write


def responses(run):
    return [line["filtered_resps"] for line in run.logged("trees")]


@pytest.mark.parametrize(("rule", "score"), [("", 1), (",rule=voting", 0), (",rule=pooled", 1)])
def test_the_tasks_own_scorer_scores_the_selected_response(lab, task, rule, score):
    says = {"b": "A|A|B|C", "sure": "B", "c": "oak|oak|C|B"}
    *flags, members = lab.ensemble(*(lab.member(m, f"says={text}") for m, text in says.items()))
    run = lab.run(*flags, members + rule, *task())
    assert run.scores("trees")["exact_match"] == score
    assert run.results["ettc"]["trees"]["rule"] == (rule.partition("=")[2] or "ettc")


@pytest.mark.parametrize(
    ("own", "flags", "samples", "used"),
    [
        ("", (), 16, "0.8 0.95 9"),
        ("temperature=0.3", ("--repeats", 4), 4, "0.3 0.95 9"),
        ("temperature=0.3", ("--gen_kwargs", "temperature=1,max_new_tokens=5"), 16, "1.0 0.95 5"),
        ("", ("--repeats", 1, "--gen_kwargs", "temperature=0"), 1, "0.0 0.95 9"),
    ],
)
def test_our_settings_apply_unless_the_user_sets_them(lab, task, own, flags, samples, used):
    member = lab.member("a", "says={temperature} {top_p} {max_new_tokens}", gen_kwargs=own)
    run = lab.run(*lab.ensemble(member), *task(), *flags)
    assert responses(run) == [used] * 2
    assert lab.calls().count("sample a") == run.total("drawn") == 2 * samples
    assert run.results["ettc"]["trees"]["samples"] == samples
    assert (
        "{temperature} {top_p} {max_new_tokens}".format(**run.members("trees")["a"]["settings"])
        == used
    )


def test_another_rule_reuses_the_samples_and_another_picture_does_not(lab, task):
    *flags, members = lab.ensemble(lab.member("a"), lab.member("b"))
    lab.run(*flags, members, *task())
    lab.calls()
    again = lab.run(*flags, members + ",rule=pooled", *task())
    assert (again.total("reused"), again.total("drawn"), lab.calls()) == (64, 0, [])
    changed = lab.run(*flags, members, *task([PICTURES[0], Image.new("P", (5, 3), 7)]))
    assert (changed.total("reused"), changed.total("drawn")) == (32, 32)


@pytest.mark.parametrize("simple", [False, True])
def test_a_stock_member_is_asked_as_the_stock_model_is(lab, task, monkeypatch, simple):
    def echo(self, prompt, gen_kwargs, pictures):
        seen = [(each.mode, each.size, each.tobytes().hex()) for each in pictures()]
        return json.dumps([prompt, seen, gen_kwargs["until"], gen_kwargs["aspect"]]) + "\n\nmore"

    monkeypatch.setattr(scripted.Simple, "reply", echo)
    flags = task(
        generation_kwargs={"aspect": "pad"},
        doc_to_text="{{question}}",
        model_specific_generation_kwargs={"scripted": {"aspect": "crop"}},
    )
    stock = lab.run("--model", "scripted", *flags, *["--force_simple"] * simple)
    one = lab.ensemble(lab.member("a", force_simple=simple))
    ours = lab.run(*one, *flags, "--repeats", 1, "--gen_kwargs", "temperature=0")
    assert responses(ours) == responses(stock)
    assert all(each in responses(ours)[0] for each in ("Botany", "RGBA", "crop", "more"))


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"output_type": "loglikelihood"}, "likelihoods"),
        ({"output_type": "multiple_choice", "doc_to_choice": ["A", "B"]}, "likelihoods"),
        ({"output_type": "generate_until_multi_round"}, "several rounds"),
        ({"output_type": "generate_until_agentic"}, "agentic"),
    ],
)
def test_a_kind_that_cannot_be_sampled_is_refused_before_a_model_loads(lab, task, config, cause):
    flags = task(generation_kwargs=None, **config)
    assert cause in lab.refusal(*lab.ensemble(lab.member("a")), *flags)
    assert lab.calls() == []


@pytest.mark.parametrize(
    ("file", "cause"),
    [("a.mp4", "video or audio"), ("a.wav", "video or audio"), ("a.png", "no image file 'a.png'")],
)
def test_other_media_are_refused_before_a_model_loads(lab, task, file, cause):
    assert cause in lab.refusal(*lab.ensemble(lab.member("a")), *task([file]))
    assert lab.calls() == []


def test_an_unknown_rule_and_greedy_repeats_are_refused(lab, task):
    *flags, members = lab.ensemble(lab.member("a"))
    assert "one of ettc, voting, pooled" in lab.refusal(*flags, members + ",rule=oracle", *task())
    assert "cannot sample" in lab.refusal(*flags, members, *task(), "--gen_kwargs", "temperature=0")


def test_a_stock_task_and_ours_share_one_load(lab, task):
    run = lab.run(*lab.ensemble(lab.member("a")), *task(), "--tasks", "trees,ettc_tqa")
    assert lab.calls().count("load a") == 1
    assert [run.members(name)["a"]["drawn"] for name in ("trees", "ettc_tqa")] == [32, 48]


def test_every_sample_has_the_same_few_shot_examples(lab, task, monkeypatch):
    asked = set()

    def note(self, requests):
        for _, doc_to_messages, _, doc_id, name, split in (request.args for request in requests):
            asked.add(repr(doc_to_messages(self.task_dict[name][split][doc_id])))
        return ["B"] * len(requests)

    monkeypatch.setattr(scripted.Chat, "generate_until", note)
    flags = task(
        PICTURES * 4,
        doc_to_visual=None,
        num_fewshot=2,
        fewshot_split="test",
        fewshot_config={"sampler": "default"},
    )
    lab.run(*lab.ensemble(lab.member("a"), lab.member("b")), *flags, "--limit", 1)
    assert [prompt.count("Which tree?") for prompt in asked] == [3]


@pytest.mark.parametrize("simple", [False, True])
def test_one_greedy_sample_is_the_real_wrappers_response(lab, task, simple):
    wrapper = "qwen2_5_vl"
    arguments = f"pretrained={checkpoints.save(wrapper, lab.folder / 'tiny')},device_map=cpu"
    arguments += ",min_pixels=784,max_pixels=3136"
    entry = {"model": wrapper, "model_args": arguments, "device": "cpu", "force_simple": simple}
    (config := lab.folder / "tiny.yaml").write_text(yaml.safe_dump(entry))
    stops = ["(", "U"]  # The chat wrapper ignores them.
    flags = task(generation_kwargs={"max_new_tokens": 12, "temperature": 0, "until": stops})
    stock = lab.run("--config", config, *flags)
    ours = lab.run(*lab.ensemble(config), *flags, "--repeats", 1, "--gen_kwargs", "temperature=0")
    assert responses(ours) == responses(stock)
    assert any(responses(ours))
