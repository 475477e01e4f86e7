import functools
import json
import re
import shutil
import weakref
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers as tf
from huggingface_hub import hf_hub_download
from hypothesis import given
from hypothesis import strategies as st
from lmms_eval.api.instance import Instance
from lmms_eval.api.model import lmms
from lmms_eval.models import get_model
from lmms_eval.models.model_utils import gen_metrics
from PIL import Image
from torch import nn

from ettc_lmms.errors import EttcError
from ettc_lmms.model_wrappers import engine
from ettc_lmms.model_wrappers.stock import StockBackend
from ettc_lmms.model_wrappers.stock.blank import Blank
from ettc_lmms.sampling.jobs import Job, Prompt
from ettc_lmms.sampling.settings import Settings
from support import checkpoints
from support.data import encode

GREEDY = Settings(temperature=0, max_new_tokens=8)
SAMPLED = Settings(max_new_tokens=8)
ON_CPU = {"device": "cpu", "device_map": "cpu"}
QWEN = ON_CPU | {"min_pixels": 784, "max_pixels": 3136}


def noise(width, height):
    return Image.fromarray(np.random.default_rng(width).integers(0, 256, (height, width, 3), "u1"))


QUESTIONS = [
    ([noise(60, 40)], "Which tree is this?"),
    ([noise(30, 90), noise(50, 50)], "Which of the two is the older one?"),
    ([], "What is an elm?"),
]


def jobs(settings, samples=1, questions=QUESTIONS):
    return [
        Job(f"q{i}", Prompt((*map(encode, shown), text)), settings, 100 * i, tuple(range(samples)))
        for i, (shown, text) in enumerate(questions)
    ]


def texts(backend, wanted):
    drawn = {(each.job, each.number): each.sample.text for each in backend.draw(wanted)}
    return [drawn[job, number] for job in wanted for number in job.numbers]


def stock_run(name, arguments, simple, questions, settings=GREEDY):
    """Drive a wrapper as the harness's evaluator and tasks do."""
    written = ",".join(f"{key}={value}" for key, value in arguments.items())
    lm = get_model(name, simple).create_from_arg_string(written, {"batch_size": 1})
    lm.task_dict["task"] = {"test": questions}

    def messages(doc):
        shown = [{"type": "image", "url": picture} for picture in doc[0]]
        return [{"role": "user", "content": [*shown, {"type": "text", "text": doc[1]}]}]

    outputs = []
    for i, (_, text) in enumerate(questions):
        kwargs = settings.gen_kwargs()
        middle = (kwargs, lambda doc: doc[0]) if lm.is_simple else (messages, kwargs)
        where = {"task": "task", "doc_id": i, "repeats": 1}
        request = Instance("generate_until", (text, *middle, i, "task", "test"), 0, where)
        outputs += lm.generate_until([request])
    return [getattr(output, "text", output) for output in outputs]


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    @functools.cache
    def make(kind, **generation):
        return checkpoints.save(kind, tmp_path_factory.mktemp(kind), **generation)

    return make


@pytest.fixture
def seen(monkeypatch):
    """The models loaded, the tensors of their passes over a prompt, and the engine's requests."""
    seen = SimpleNamespace(models=[], prompts=[], pixels=[], requests=0)
    load, generate = tf.PreTrainedModel.from_pretrained.__func__, engine.generate

    def note(_, args, kwargs):
        ids = kwargs.get("input_ids")
        if ids is not None and ids.shape[1] > 1:
            seen.prompts.append({k: v for k, v in kwargs.items() if isinstance(v, torch.Tensor)})

    def from_pretrained(cls, *args, **kwargs):
        model = load(cls, *args, **kwargs)
        model.register_forward_pre_hook(note, with_kwargs=True)
        patches = next(m for m in model.modules() if isinstance(m, nn.Conv2d | nn.Conv3d))
        patches.register_forward_pre_hook(lambda _, args: seen.pixels.append(args[0]))
        seen.models.append(weakref.ref(model))
        return model.float()  # Random weights make near ties, which rounding would break at will.

    def counted(requests):
        for request in requests:
            seen.requests += 1
            yield request

    monkeypatch.setattr(tf.PreTrainedModel, "from_pretrained", classmethod(from_pretrained))
    monkeypatch.setattr(engine, "generate", lambda model, each, **_: generate(model, counted(each)))
    return seen


def assert_same_run(seen, name, arguments, simple=False, questions=QUESTIONS):
    expected = stock_run(name, arguments, simple, questions)
    stock, pixels, seen.prompts, seen.pixels = seen.prompts, seen.pixels, [], []
    backend = StockBackend(name, arguments, force_simple=simple)
    assert texts(backend, jobs(GREEDY, 2, questions)) == [t for t in expected for _ in range(2)]
    assert any(expected)
    assert seen.requests == len(seen.prompts) == len(stock) == len(questions)
    assert pixels
    torch.testing.assert_close(seen.pixels, pixels, rtol=0, atol=0)
    return seen.prompts, stock


@pytest.mark.parametrize(
    ("name", "kind", "arguments", "simple"),
    [
        ("qwen2_5_vl", "qwen2_5_vl", QWEN, False),
        ("qwen2_5_vl", "qwen2_5_vl", QWEN | {"system_prompt": "Be brief."}, True),
        ("qwen2_vl", "qwen2_vl", QWEN, True),
        ("qwen3_vl", "qwen3_vl", QWEN, False),
        ("qwen3_vl", "qwen3_vl", QWEN, True),
        ("llama_vision", "mllama", ON_CPU, True),
    ],
)
def test_tensors_and_greedy_text_are_the_stock_runs(
    seen, checkpoint, name, kind, arguments, simple
):
    questions = QUESTIONS[:2] if kind == "mllama" else QUESTIONS  # It cannot do without a picture.
    arguments = arguments | {"pretrained": checkpoint(kind)}
    ours, stock = assert_same_run(seen, name, arguments, simple, questions)
    torch.testing.assert_close(ours, stock, rtol=0, atol=0)


def test_gemma_loses_only_its_padding(seen, checkpoint):
    ours, stock = assert_same_run(seen, "gemma3", ON_CPU | {"pretrained": checkpoint("gemma3")})
    assert any(0 in each["input_ids"] for each in stock)
    for mine, theirs in zip(ours, stock, strict=True):
        assert mine["input_ids"][0].tolist() == [t for t in theirs["input_ids"][0].tolist() if t]


@pytest.mark.real
def test_smolvlm_gets_the_stock_runs_tensors(seen, tmp_path):
    name = "HuggingFaceTB/SmolVLM-256M-Instruct"
    tf.AutoProcessor.from_pretrained(name, size={"longest_edge": 512}).save_pretrained(tmp_path)
    for file in ("config.json", "generation_config.json", "model.safetensors"):
        (tmp_path / file).symlink_to(Path(hf_hub_download(name, file)).resolve())
    arguments = {"pretrained": str(tmp_path), "device": "cpu"}
    questions = [([Image.new("RGB", (90, 60), "red")], "What colour is this?")]
    ours, stock = assert_same_run(seen, "lfm2_5_vl", arguments, questions=questions)
    torch.testing.assert_close(ours, stock, rtol=0, atol=0)


def test_a_checkpoints_top_k_of_one_does_not_apply(seen, checkpoint):
    arguments = QWEN | {"pretrained": checkpoint("qwen2_5_vl", do_sample=True, top_k=1)}
    assert len(set(stock_run("qwen2_5_vl", arguments, True, QUESTIONS[:1] * 4, SAMPLED))) == 1
    backend = StockBackend("qwen2_5_vl", arguments, force_simple=True)
    assert len(set(texts(backend, jobs(SAMPLED, 16, QUESTIONS[:1])))) == 16
    assert seen.requests == 1


def test_a_sample_depends_on_its_seed_alone(seen, checkpoint):
    backend = StockBackend("qwen2_5_vl", QWEN | {"pretrained": checkpoint("qwen2_5_vl")})
    whole = texts(backend, jobs(SAMPLED, 4))
    second = jobs(SAMPLED)[1]
    assert texts(backend, [Job("q", second.prompt, SAMPLED, second.seed, (1, 3))]) == whole[5:8:2]


def test_until_applies_though_the_wrapper_ignores_it(seen, checkpoint):
    backend = StockBackend("qwen2_5_vl", QWEN | {"pretrained": checkpoint("qwen2_5_vl")})
    (whole,) = texts(backend, jobs(SAMPLED, 1, QUESTIONS[:1]))
    stopped = Settings(max_new_tokens=8, until=(whole[3:5],))
    ((_, _, sample),) = backend.draw(jobs(stopped, 1, QUESTIONS[:1]))
    assert (sample.text, sample.cut_off) == (whole[:3], False)


def test_a_thinking_wrapper_drops_its_thoughts_on_the_fast_path(seen, checkpoint):
    arguments = QWEN | {"pretrained": checkpoint("qwen3_vl")}
    wanted = jobs(Settings(temperature=5, top_k=0, max_new_tokens=60), 16, QUESTIONS[:1])
    replies = texts(StockBackend("qwen3_vl", arguments | {"enable_thinking": True}), wanted)
    assert seen.requests == 1
    assert "" in replies
    assert any(replies)
    assert not any(reply.startswith("<think>") for reply in replies)


@pytest.mark.parametrize("taken", [1, 99])
def test_the_model_is_freed_even_when_closed_early(seen, checkpoint, taken):
    backend = StockBackend("qwen2_5_vl", QWEN | {"pretrained": checkpoint("qwen2_5_vl")})
    assert not seen.models
    samples = backend.draw(jobs(SAMPLED, 4))
    assert list(zip(range(taken), samples, strict=False))
    samples.close()
    assert [model() for model in seen.models] == [None]


def test_the_wrapper_reports_no_bars_and_no_speed(seen, checkpoint, capfd):
    gen_metrics.reset_logged_metrics()
    backend = StockBackend("qwen2_5_vl", QWEN | {"pretrained": checkpoint("qwen2_5_vl")})
    assert len(texts(backend, jobs(SAMPLED))) == 3
    assert "Model Responding" not in capfd.readouterr().err
    assert not gen_metrics.summarize_logged_metrics()


class Home(lmms):
    """A third party's wrapper, with one of the habits below."""

    loglikelihood = generate_until_multi_round = None

    def __init__(self, pretrained, habit, batch_size):
        super().__init__()
        self.model = tf.AutoModelForImageTextToText.from_pretrained(pretrained)
        self.tokenizer = tf.AutoTokenizer.from_pretrained(pretrained)
        self.habit = HABITS[habit]

    def generate_until(self, requests):
        return [self.habit(self, each.args[0], each.args[1]) for each in requests]

    def reply(self, text, kwargs, **options):
        ids = self.tokenizer(text, return_tensors="pt").input_ids
        options = {"do_sample": kwargs["do_sample"], "max_new_tokens": 8} | options
        return self.tokenizer.decode(self.model.generate(ids, **options)[0, ids.shape[1] :])


def only_digits(_, scores):
    return scores + torch.tensor([0 if 21 <= i < 31 else -1e9 for i in range(scores.shape[1])])


def swallowing(lm, text, kwargs):
    try:
        return lm.reply(text, kwargs, num_beams=2, max_new_tokens=-1)
    except Exception:
        return ""


def twice_when_unsure(lm, text, kwargs):
    first = lm.reply(text, kwargs)
    return lm.reply(text + "Sure?", kwargs) if re.search("[a-z]", first) else first


HABITS = {
    "tidies": lambda lm, *ask: lm.reply(*ask).split("e")[-1].replace("a", "b").strip()[:6],
    "asks twice": lambda lm, text, kwargs: lm.reply(text, kwargs) + lm.reply(text[1:], kwargs),
    "asks twice when unsure": twice_when_unsure,
    "constrains": lambda lm, *ask: lm.reply(*ask, logits_processor=[only_digits]),
    "searches beams": lambda lm, *ask: lm.reply(*ask, num_beams=2),
    "rewrites": lambda lm, *ask: re.sub("[a-z]", "-", lm.reply(*ask)),
    "measures": lambda lm, *ask: (text := lm.reply(*ask))[: 3 if len(text) > 99 else 5],
    "wraps": lambda lm, *ask: f"[{lm.reply(*ask)}]",
    "rewrites one": lambda lm, *ask: lm.reply(*ask).upper() if "two" in ask[0] else lm.reply(*ask),
    "narrows": lambda lm, *ask: lm.reply(*ask, top_k=1) or "",
    "swallows": swallowing,
}


@pytest.mark.parametrize(
    ("habit", "fast"),
    [
        ("tidies", 3),
        ("asks twice", 0),
        ("asks twice when unsure", 0),
        ("constrains", 0),
        ("searches beams", 0),
        ("rewrites", 0),
        ("measures", 0),
        ("wraps", 0),
        ("rewrites one", 2),
    ],
)
def test_any_habit_gives_the_stock_result(seen, checkpoint, plug_in, habit, fast):
    name, arguments = plug_in(Home), {"pretrained": checkpoint("qwen2_5_vl"), "habit": habit}
    expected = stock_run(name, arguments, True, QUESTIONS)
    assert texts(StockBackend(name, arguments), jobs(GREEDY)) == expected
    assert seen.requests == fast


@pytest.mark.parametrize("habit", ["rewrites", "narrows"])
def test_our_settings_apply_off_the_fast_path_too(seen, checkpoint, plug_in, habit):
    narrow = checkpoint("qwen2_5_vl", do_sample=True, top_k=1)
    backend = StockBackend(plug_in(Home), {"pretrained": narrow, "habit": habit})
    assert len(set(texts(backend, jobs(SAMPLED, 4, QUESTIONS[:1])))) == 4
    assert seen.requests == 0


def test_an_option_that_the_engine_lacks_reaches_generate(seen, checkpoint):
    backend = StockBackend("qwen2_5_vl", QWEN | {"pretrained": checkpoint("qwen2_5_vl")})
    only_the_best = Settings(max_new_tokens=8, extra={"min_p": 1.0})
    assert texts(backend, jobs(only_the_best)) == texts(backend, jobs(GREEDY))


def test_a_checkpoints_banned_tokens_stay_banned(seen, checkpoint, tmp_path):
    folder = shutil.copytree(checkpoint("qwen2_5_vl"), tmp_path / "model")
    banned = {"suppress_tokens": [i for i in range(120) if not 21 <= i < 31]}
    (folder / "generation_config.json").write_text(json.dumps(banned))
    backend = StockBackend("qwen2_5_vl", QWEN | {"pretrained": str(folder)})
    assert all(reply.isdigit() for reply in texts(backend, jobs(SAMPLED, 2)))


def test_a_swallowed_fault_is_no_sample(seen, checkpoint, plug_in):
    arguments = {"pretrained": checkpoint("qwen2_5_vl"), "habit": "swallows"}
    with pytest.raises(EttcError, match=r"max_new_tokens.*on q0"):
        next(StockBackend(plug_in(Home), arguments).draw(jobs(SAMPLED)))


STEPS = [
    lambda text: text.strip(),
    lambda text: text.lstrip("a"),
    lambda text: text.replace("ab", " "),
    lambda text: text.split("b")[0],
    lambda text: text.rsplit("a", 1)[-1],
    lambda text: text.partition("b ")[2],
    lambda text: text[1:-1],
    lambda text: text[: len(text)],
]


@given(st.lists(st.sampled_from(STEPS), max_size=4), st.text("ab \n"))
def test_a_blank_replays_what_was_done_to_it(steps, text):
    def tidy(value):
        return functools.reduce(lambda value, step: step(value), steps, value)

    assert tidy(Blank()).finish(text) == tidy(text)


@pytest.mark.parametrize(
    "look",
    [
        bool,
        list,
        lambda text: text[0],
        lambda text: text.split("a")[1],
        lambda text: text != "",
        lambda text: "a" in text,
        lambda text: text in {"a"},
        lambda text: text.startswith("a"),
    ],
)
def test_a_blank_cannot_be_looked_at(look):
    with pytest.raises((TypeError, AttributeError)):
        look(Blank())
