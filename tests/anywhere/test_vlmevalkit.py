"""Through VLMEvalKit's own runner, where it is installed."""

import base64
import io
from functools import partial
from unittest.mock import patch

import pandas as pd
import pytest
import transformers
from PIL import Image

from ettc_lmms import EttcError, read_votes
from support import checkpoints
from support.servers import MockServer

config = pytest.importorskip("vlmeval.config")
datasets = pytest.importorskip("vlmeval.dataset")
inference = pytest.importorskip("vlmeval.inference")


class Greedy(config.vlm.base.BaseModel):
    """Like most of VLMEvalKit's classes, it has its own prompt and decodes greedily."""

    def __init__(self, model_path):
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(model_path)
        self.model = transformers.AutoModelForImageTextToText.from_pretrained(model_path)

    def use_custom_prompt(self, dataset):
        return True

    def build_prompt(self, line, dataset):
        return [{"type": "text", "value": f"{dataset} {line['index']}?"}]

    def generate_inner(self, message, dataset=None):
        inputs = self.tokenizer(message[-1]["value"], return_tensors="pt")
        tokens = self.model.generate(**inputs, do_sample=False, top_k=1, max_new_tokens=6)
        return self.tokenizer.decode(tokens[0, inputs["input_ids"].shape[1] :]).strip()


class Deaf(config.vlm.base.BaseModel):
    def generate_inner(self, message, dataset=None):
        return "A"


@pytest.fixture
def infer(lab, monkeypatch):
    """Runs a model on a data set of three questions, and returns its prediction file."""
    Image.new("RGB", (40, 40), "green").save(file := io.BytesIO(), "PNG")
    row = {"image": base64.b64encode(file.getvalue()).decode(), "A": "oak", "B": "elm"}
    rows = [{"index": i, "question": f"Tree {i}?", **row, "answer": "B"} for i in (7, 8, 9)]
    pd.DataFrame(rows).to_csv(lab.folder / "Trees.tsv", sep="\t", index=False)
    monkeypatch.setenv("LMUData", str(lab.folder))

    def run(name, model):
        (folder := lab.folder / name).mkdir()
        with patch("ettc_lmms.model_wrappers.vlmevalkit.model.atexit"):
            inference.infer_data_job(model, folder, name, datasets.build_dataset("Trees"))
        return next(folder.glob(f"{name}_Trees.*"))

    return run


def predictions(file):
    return list(pd.read_excel(file)["prediction"])


def test_each_member_loads_once_and_another_rule_reuses_the_samples(lab, infer):
    says = {"b": "oak|oak|B|no idea", "sure": "It is the elm.", "c": "oak|oak|no idea|B"}
    members = [lab.member(name, f"says={text}") for name, text in says.items()]
    assert predictions(infer("ettc", config.vlm.ETTC(members=members))) == ["It is the elm."] * 3
    calls = lab.calls()
    assert [call for call in calls if "load" in call] == ["load b", "load sure", "load c"]
    assert len(calls) == 3 + 3 * 3 * 16
    voting = config.vlm.ETTC(members=members, rule="voting")
    assert (predictions(infer("voting", voting)), lab.calls()) == (["oak"] * 3, [])


def test_a_rank_draws_only_its_share(lab, monkeypatch, infer):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    model = config.vlm.ETTC(members=[lab.member("a")], samples=2)
    dataset = datasets.build_dataset("Trees")
    inference.infer_data(model, "m", lab.folder, dataset, str(lab.folder / "out.pkl"))
    assert lab.calls() == ["load a", "sample a", "sample a"]


@pytest.mark.parametrize("kind", ["xlsx", "tsv", "json"])
def test_its_prediction_files_are_read(lab, infer, monkeypatch, kind):
    monkeypatch.setenv("PRED_FORMAT", kind)
    file = infer("my_model", config.vlm.ETTC(members=[lab.member("a", "says=elm")], samples=1))
    votes = read_votes(file, task="Trees")
    assert (votes.ids, votes.members) == (("7", "8", "9"), ("my_model",))
    assert list(votes.choices.ravel()) == list(votes.gold) == [1, 1, 1]


def test_its_own_model_is_asked_as_it_would_be_and_samples(lab, infer, monkeypatch):
    entry = partial(Greedy, model_path=checkpoints.save("qwen2_vl", lab.folder / "tiny"))
    monkeypatch.setitem(config.supported_VLM, "Tiny", entry)
    one = {"temperature": 0, "max_new_tokens": 6}
    greedy = config.vlm.ETTC(members="vlmeval:Tiny", samples=1, gen_kwargs=one)
    assert predictions(infer("one", greedy)) == predictions(infer("own", entry()))
    infer("many", config.vlm.ETTC(members="vlmeval:Tiny", gen_kwargs={"max_new_tokens": 6}))
    shelves = (lab.folder / "store").rglob("*.samples.jsonl")
    texts = [pd.read_json(file, lines=True)["text"].nunique() for file in shelves]
    assert max(texts) > 16


def test_its_api_model_is_a_member_on_our_tasks_too(lab):
    with MockServer(text=lambda seed: "Answer: B") as server:
        address = f"api_base={server.url}/chat/completions"
        member = lab.member("m", model="vlmeval")
        member.write_text(
            f"model: vlmeval\nmodel_args: class=GPT4V,model=m,key=sk-hush123,{address}"
        )
        run = lab.run(*lab.ensemble(member), "--repeats", 2, "--limit", 1)
    assert [(body["temperature"], body["max_tokens"]) for body in server.requests] == [
        (0.8, 1024)
    ] * 2
    assert run.members()["m"]["settings"].keys() == {"temperature", "max_new_tokens", "until"}
    assert list(run.texts().values()) == [["Answer: B"] * 2]
    assert "hush123" not in str(run.results)


def test_a_model_that_our_settings_cannot_reach_ends_the_run(infer, monkeypatch):
    monkeypatch.setitem(config.supported_VLM, "Deaf", partial(Deaf))
    with pytest.raises(SystemExit, match="cannot reach"):
        infer("deaf", config.vlm.ETTC(members="vlmeval:Deaf"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"members": "vlmeval:SmolVLM-256"}, "did you mean SmolVLM-256M"),
        ({"samples": "16"}, "whole number"),
        ({"gen_kwargs": "temperature=1"}, "must be an object"),
        ({"gen_kwargs": {"temperature": 0}}, "cannot sample"),
    ],
)
def test_bad_arguments_are_refused(arguments, cause):
    with pytest.raises(EttcError, match=cause):
        config.vlm.ETTC(**arguments)


def test_video_is_refused(lab):
    with pytest.raises(EttcError, match="holds video"):
        config.vlm.ETTC(members=[lab.member("a")]).generate("Why?", dataset="Video-MME")
    assert lab.calls() == []
