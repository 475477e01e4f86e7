import json
from unittest.mock import Mock

import pytest
import yaml

from ettc_lmms.model_wrappers.ensemble import checkpoints
from ettc_lmms.model_wrappers.ensemble.members import resolve


def test_a_members_gen_kwargs_beat_the_tasks_and_lose_to_the_commands(lab):
    says = "says={temperature} {top_k} {top_p}"
    own = lab.member("own", says, gen_kwargs="temperature=0.5,top_k=20")
    run = lab.run(*lab.ensemble(own, lab.member("plain", says)), "--gen_kwargs", "top_k=-1")
    assert run.texts()["0", "own"][0] == "0.5 0 0.95"
    assert run.texts()["0", "plain"][0] == "0.8 0 0.95"
    assert [each["settings"]["temperature"] for each in run.members().values()] == [0.5, 0.8]


def test_a_config_list_is_several_members_and_its_run_settings_are_ignored(lab):
    a, b = ({"model": "scripted", "model_args": f"model=org/{name}"} for name in "ab")
    entries = [a | {"tasks": "mme", "limit": 1}, a | {"tasks": "ai2d"}, b | {"force_simple": True}]
    (lab.folder / "list.yaml").write_text(yaml.safe_dump(entries))
    run = lab.run(*lab.ensemble(lab.folder / "list.yaml"))
    assert (list(run.members()), run.total("drawn")) == (["a", "b"], 2 * 3 * 16)


def test_an_ensembles_own_config_is_a_member_and_equal_names_are_told_apart(lab):
    inner = lab.folder / "inner.json"
    inner.write_text(json.dumps({"model": "ettc", "model_args": f"members={lab.member('a')}"}))
    other = lab.folder / "other.yaml"
    other.write_text("model: scripted\nmodel_args: {model: a, length: 5}\n")
    assert list(lab.run(*lab.ensemble(inner, other)).members()) == ["a", "a#2"]


def test_an_ensembles_own_env_reaches_its_members(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_BASE", "http://localhost:1/v1")
    (served := tmp_path / "served.yaml").write_text("model: openai\nmodel_args: model=m")
    env = {"OPENAI_API_BASE": "http://localhost:2/v1"}
    entry = {"model": "ettc", "model_args": f"members={served}", "env": env}
    (outer := tmp_path / "outer.yaml").write_text(yaml.safe_dump(entry))
    (member,) = resolve({"members": outer}, None, None)
    assert member.backend.identity()["address"] == "http://localhost:2/v1"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("model_args: model=a", "needs a `model:`"),
        ("model: scripted\nmodel_arg: model=a", "no setting model_arg"),
        ("model: scripted\ndevice: 0", "`device` must be a name"),
        ("model: scripted\nforce_simple: 'false'", "`force_simple` must be true or false"),
        ("model: scripted\nsystem_instruction:\n  Answer: briefly", "must be text"),
        ("model: scriptd", "did you mean scripted"),
        ("model: scripted\nmodel_args: sk-secret", "`model_args` must be"),
        ("model: scripted\nmodel_args: [api_key=sk-secret\n", "not valid YAML: line 3"),
        ("model: scripted\ngen_kwargs: temperature=0", "cannot sample"),
        ("model: ettc\nmodel_args: members={path}", "lists itself"),
        ("#" * 1_000_001, "over 1,000,000 bytes"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_config_is_refused_before_the_first_member_loads(lab, text, cause):
    path = lab.folder / "bad.yaml"
    path.write_text(text.format(path=path))
    message = lab.refusal(*lab.ensemble(lab.member("good"), path))
    assert cause in message
    assert "bad" in message
    assert "sk-secret" not in message
    assert lab.calls() == []


@pytest.mark.parametrize(
    ("model_args", "cause"),
    [
        ("", "needs --model_args pretrained=MODEL or members=A+B"),
        ("members={a}+qwen_famly", "preset (qwen_family)"),
        ("members={a}+", "member ''"),
        ("members={a}+configs/absent.yaml", "no such file or folder"),
        ("members={a}+./absent", "no such file or folder"),
        ("members={a}+{a}", "would count twice"),
        ("members={a},dtype=float32", "no member takes dtype"),
        ("members={a},backend=sglang", "backend must be transformers or vllm"),
        ("members={a},store=/tmp", "ETTC_STORE moves the store"),
    ],
)
def test_bad_model_args_are_refused_before_any_member_loads(lab, model_args, cause):
    argv = "--model", "ettc", "--model_args", model_args.format(a=lab.member("a"))
    assert cause in lab.refusal(*argv)
    assert lab.calls() == []


@pytest.fixture
def machine(monkeypatch):
    """Eight 80 GB GPUs, a vLLM that lacks Llama's vision model, and back ends that do nothing."""
    cuda = Mock(device_count=lambda: 8, get_device_properties=lambda _: Mock(total_memory=85e9))
    monkeypatch.setattr(checkpoints.torch, "cuda", cuda)
    monkeypatch.setattr(checkpoints.vllm_engine, "supports", lambda name: "Llama" not in name)
    monkeypatch.setattr(checkpoints.vllm_engine, "VllmBackend", lambda arguments, env: arguments)
    monkeypatch.setattr(checkpoints, "NativeBackend", lambda name, **arguments: "transformers")


def test_a_preset_is_sharded_over_the_fewest_gpus_that_hold_each_member(machine):
    members = resolve({"members": "qwen_family"}, None, None)
    assert [member.backend["tensor_parallel_size"] for member in members] == [1, 1, 2, 4]


def test_a_preset_uses_vllm_only_where_it_supports_the_model(machine):
    model_args = {"members": "cross_family+org/plain", "vllm.distributed_executor_backend": "ray"}
    backends = [member.backend for member in resolve(model_args, None, None)]
    assert [each == "transformers" for each in backends] == [False, True, False, False, True]
    assert backends[0]["distributed_executor_backend"] == "ray"
    assert backends[0]["trust_remote_code"] is False
    forced = resolve({"members": "cross_family", "backend": "transformers"}, None, None)
    assert {member.backend for member in forced} == {"transformers"}
