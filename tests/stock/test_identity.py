import json
import shutil
import sys

import pytest
from lmms_eval.api.model import lmms

from ettc_lmms.errors import EttcError
from ettc_lmms.model_wrappers import weights
from ettc_lmms.model_wrappers.stock import StockBackend

KEY = "sk-not-a-real-key"


class Unbuildable(lmms):
    loglikelihood = generate_until = generate_until_multi_round = None

    def __init__(self, pretrained="", max_pixels=100, **others):
        raise RuntimeError(f"cannot take {others}")


class WithDefault(Unbuildable):
    def __init__(self, pretrained="./model", **others):
        super().__init__(pretrained, **others)


@pytest.fixture
def identity(plug_in, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "model/config.json": "{}",
        "model/model.safetensors": "weights",
        "lora/adapter_config.json": '{"base_model_name_or_path": "./model"}',
        "lora/adapter_model.safetensors": "weights",
        "prompt.txt": "Be brief.",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    name = plug_in(WithDefault)
    return lambda arguments, **options: StockBackend(name, arguments, **options).identity()


@pytest.mark.parametrize(
    ("arguments", "file"),
    [
        ({}, "model/model.safetensors"),
        ({"pretrained": "./lora"}, "model/model.safetensors"),
        ({"pretrained": "./lora"}, "lora/adapter_model.safetensors"),
        ({"peft": "./lora"}, "lora/adapter_model.safetensors"),
        ({"system_prompt": "prompt.txt"}, "prompt.txt"),
    ],
)
def test_a_changed_file_changes_it(identity, tmp_path, arguments, file):
    before = identity(arguments)
    assert identity(arguments) == before
    (tmp_path / file).write_text("something else")
    assert identity(arguments) != before


@pytest.mark.parametrize(
    ("arguments", "env"),
    [
        ({"max_pixels": 200}, {}),
        ({"system_prompt": "Be brief. " * 100}, {}),
        ({"image_token": "<picture>"}, {}),
        ({}, {"LMMS_IMAGE_ENCODE_FORMAT": "JPEG"}),
    ],
)
def test_what_changes_samples_changes_it(identity, arguments, env):
    assert identity(arguments, env=env) != identity({})


def test_placement_keys_and_the_checkpoints_path_do_not(identity):
    shutil.copytree("model", "moved")
    arguments = {"pretrained": "moved", "device_map": "auto", "max_pixels": 100, "token": KEY}
    env = {"CUDA_VISIBLE_DEVICES": "3", "HF_TOKEN": KEY, "AWS_SECRET_ACCESS_KEY": KEY}
    assert identity(arguments, batch_size=8, device="cuda:1", env=env) == identity({})


@pytest.mark.parametrize(
    "arguments",
    [
        {"api_key": KEY},
        {"base_url": f"https://me:{KEY}@example.invalid/v1"},
        {"base_url": f"https://example.invalid/v1?key={KEY}"},
        {"client": json.dumps({"api_key": KEY})},
        {"extra_headers": json.dumps({"Authorization": f"Bearer {KEY}"})},
    ],
)
def test_no_key_is_in_it_or_in_a_loading_error(plug_in, arguments):
    backend = StockBackend(plug_in(Unbuildable), arguments)
    with pytest.raises(EttcError, match="could not be loaded: RuntimeError: cannot take") as raised:
        next(backend.draw([]))
    assert KEY not in json.dumps(backend.identity()) + str(raised.value)


@pytest.mark.parametrize(
    ("arguments", "pinned"),
    [
        ({"model": "gemini-pro"}, False),
        ({"model": "gemini-pro", "revision": 2}, True),
        ({"pretrained": "./model"}, True),
        ({"model": "./model"}, True),
    ],
)
def test_unseen_weights_are_pinned_only_by_a_revision(identity, plug_in, arguments, pinned):
    assert StockBackend(plug_in(Unbuildable), arguments).pinned is pinned


@pytest.mark.parametrize("name", ["token", "hf_token"])
def test_the_entrys_token_is_used_to_find_the_weights(identity, monkeypatch, name):
    def download(repository, file, token, **options):
        return f"snapshots/{'granted' if token == KEY else 'refused'}/{file}"

    monkeypatch.setattr(weights, "hf_hub_download", download)
    assert identity({"pretrained": "some/gated", name: KEY})["weights"] == {"pretrained": "granted"}


def test_chat_and_simple_wrappers_differ(identity):
    chat, simple = (
        StockBackend("qwen2_5_vl", {"pretrained": "model"}, force_simple=simple).identity()
        for simple in (False, True)
    )
    assert chat != simple


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("qwen25_vl", {}, "no model of that name; did you mean qwen2_5_vl"),
        ("qwen2_5_vl", {"pretrained": "./absent"}, "no such folder"),
        ("qwen2_5_vl", {"pretrained": "./model", "peft": "./absent"}, "adapter ./absent"),
    ],
)
def test_a_bad_entry_is_refused_at_once(identity, name, arguments, cause):
    with pytest.raises(EttcError, match=cause):
        StockBackend(name, arguments)


def test_a_missing_dependency_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "lmms_eval.models.simple.llama_vision", raising=False)
    monkeypatch.setitem(sys.modules, "decord", None)
    with pytest.raises(EttcError, match="needs the module decord"):
        StockBackend("llama_vision", {})
