"""The back end and its process, on a scripted stand-in for vLLM."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ettc_lmms.errors import EttcError
from ettc_lmms.model_wrappers import weights
from ettc_lmms.model_wrappers.vllm_engine import VllmBackend, installation, process, supports
from ettc_lmms.model_wrappers.vllm_engine.arguments import Arguments
from ettc_lmms.model_wrappers.vllm_engine.environment import engine_environment
from ettc_lmms.sampling.jobs import Prompt, Sample
from ettc_lmms.sampling.settings import Settings
from support.servers import picture_job, still_running

SCRIPTED = Path(__file__).with_name("scripted")


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTED)
    monkeypatch.setenv("PYTHONPATH", f"{SCRIPTED}{os.pathsep}{SCRIPTED.parents[1]}")
    monkeypatch.setattr(process, "LINGER_S", 0)
    (tmp_path / "config.json").write_text('{"architectures": ["Known"]}')
    return tmp_path


@pytest.fixture
def make(model):
    def make(env=None, **args):
        return VllmBackend({"model": str(model)} | args, os.environ | (env or {}))

    return make


def ask(question, seed=1000, **settings):
    return picture_job(range(2), seed, question, **settings)


def test_each_sample_has_its_own_seed_and_jobs_are_read_only_as_needed(make):
    read, drawn = [], []
    jobs = (read.append(i) or picture_job([0, 1, 5, 6], 100 * i) for i in range(30))
    for job, number, sample in make().draw(jobs):
        assert sample == Sample(f"seed {job.seed + number}", 3, False)
        assert min(len(drawn) + 8, 120) <= 4 * len(read) <= len(drawn) + 12
        drawn.append(job.seed + number)
    assert sorted(drawn) == [100 * i + number for i in range(30) for number in (0, 1, 5, 6)]


def test_what_the_engine_is_given(make, model):
    (template := model / "own.jinja").write_text("{{ messages }}")
    launcher = {"RANK": "1", "LOCAL_RANK": "1", "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2"}
    launcher |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "0", "TORCHELASTIC_RUN_ID": "x"}
    backend = make(
        launcher | {"CUDA_VISIBLE_DEVICES": "4,5,6,7"},
        tensor_parallel_size=2,
        data_parallel_size=2,
        limit_mm_per_prompt='{"image": 2}',
        chat_template=str(template),
        image_first=True,
        hf_token="made-up",
        max_new_tokens=4096,
        batch_size=64,
        max_pixels=1,
    )
    job = ask("show", until=("END",), extra={"chat_template_kwargs": '{"enable_thinking": false}'})
    job = replace(job, prompt=Prompt(job.prompt.parts[::-1]))
    shown = json.loads(next(iter(list(backend.draw([job])))).sample.text)
    env = shown.pop("env")
    assert shown == {
        "arguments": {
            "tensor_parallel_size": 2,
            "limit_mm_per_prompt": {"image": 2},
            "gpu_memory_utilization": 0.8,
            "trust_remote_code": True,
            "disable_log_stats": True,
        },
        "params": {
            "n": 2,
            "seed": 1000,
            "temperature": 0.8,
            "top_k": 50,
            "top_p": 0.95,
            "min_p": 0,
            "max_tokens": 1024,
            "stream_interval": 1024,
            "stop": ["END"],
            "repetition_penalty": 1,
            "presence_penalty": 0,
            "frequency_penalty": 0,
        },
        "chat_template": "{{ messages }}",
        "chat_template_kwargs": {"enable_thinking": False},
        "parts": ["image_url", "text"],
    }
    assert (env["CUDA_VISIBLE_DEVICES"], env["HF_TOKEN"]) == ("6,7", "made-up")
    assert not env.keys() & launcher.keys()


def test_an_open_thought_and_a_cut_off(make):
    jobs = [ask("<think>\n"), ask("<think></think>"), ask("length")]
    assert [sample for _, number, sample in make().draw(jobs) if number == 0] == [
        Sample("<think>\nseed 1000", 3, False),
        Sample("seed 1000", 3, False),
        Sample("seed 1000", 3, True),
    ]


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ("too long", "question 7.*maximum model length of 512"),
        ("length", "question 7.*max_model_len cut a sample at 3 of 1024 tokens; raise it to 1030"),
        ("abort", "question 7.*'abort'"),
        ("crash", "EngineCore encountered an issue"),
        ("die", "was killed"),
    ],
)
def test_finished_samples_come_before_an_error_and_no_process_stays(make, question, message):
    drawn, family = [], []

    def jobs():
        family.extend(psutil.Process().children(recursive=True))
        yield from (ask("fine"), ask(question, seed=7))

    before = set(psutil.Process().children(recursive=True))
    with pytest.raises(EttcError, match=message):
        drawn.extend(make(max_model_len=512).draw(jobs()))
    assert [item.sample.text for item in drawn] == ["seed 1000", "seed 1001"]
    assert len(set(family) - before) == 3
    assert not still_running(set(family) - before)


def test_an_engine_that_cannot_load(make):
    with pytest.raises(EttcError, match="MemoryError: no room for the weights"):
        next(make(dtype="huge").draw([ask("fine")]))


def test_closing_early_ends_even_a_stuck_engine(make, monkeypatch):
    monkeypatch.setattr(process, "GRACE_S", 1)
    before = set(psutil.Process().children(recursive=True))
    drawing = make().draw([ask("fine"), ask("hang")])
    next(drawing), next(drawing)
    family = set(psutil.Process().children(recursive=True)) - before
    drawing.close()
    assert len(family) == 3
    assert not still_running(family)


def test_a_killed_parent_takes_even_a_stuck_engine_with_it(model):
    script = model / "without_a_main_guard.py"
    script.write_text(f"""
import os
from ettc_lmms.model_wrappers.vllm_engine import VllmBackend
from support.servers import picture_job
print("started", flush=True)
jobs = [picture_job([0]), picture_job([0], question="hang")]
for _ in VllmBackend(dict(model={str(model)!r}), os.environ).draw(jobs):
    print("drawn", flush=True)
""")
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, text=True) as parent:
        lines = [parent.stdout.readline(), parent.stdout.readline()]
        family = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    assert lines == ["started\n", "drawn\n"]
    assert len(family) == 3
    assert not still_running(family, wait=30)


def test_check_and_supports(make, model, monkeypatch):
    make().check()
    with pytest.raises(EttcError, match="no argument swap_space"):
        make(swap_space=4).check()
    assert supports(str(model))
    with monkeypatch.context() as patch:
        patch.setenv("SCRIPTED_DEVICE", "")
        assert not supports(str(model))
        with pytest.raises(EttcError, match="no device"):
            make().check()
    (model / "config.json").write_text('{"architectures": ["Dropped"]}')
    assert not supports(str(model))


def test_without_vllm(model, make, monkeypatch):
    monkeypatch.setattr(installation, "find_spec", lambda _: None)
    assert not supports(str(model))
    with pytest.raises(EttcError, match=r"ettc-lmms\[vllm\]"):
        make()


@pytest.mark.parametrize(
    ("name", "value"),
    [("s3_secret", "n0t-a-real-one"), ("s3_url", "https://s3.example/n0t-a-real-one-at-all/a")],
)
def test_identity_holds_no_key(make, name, value):
    identity = make(model_loader_extra_config=json.dumps({name: value})).identity()
    assert name in str(identity)
    assert "n0t-a-real-one" not in str(identity)


def test_identity_holds_what_changes_samples_and_nothing_else(make, model):
    plain = make().identity()
    assert (
        plain
        == make(
            tensor_parallel_size=4,
            pipeline_parallel_size=2,
            distributed_executor_backend="ray",
            gpu_memory_utilization=0.5,
            max_model_len=4096,
            max_num_seqs=8,
            enforce_eager=True,
            hf_token="made-up",
            dtype="auto",
        ).identity()
    )
    for args in (
        {"dtype": "float16"},
        {"quantization": "fp8"},
        {"kv_cache_dtype": "fp8"},
        {"mm_processor_kwargs": '{"max_pixels": 9}'},
        {"chat_template": "{{ messages }}"},
        {"logits_processors": '["a:B"]'},
        {"an_argument_of_the_future": 1},
    ):
        assert make(**args).identity() != plain
    (tokenizer := model / "tokenizer").mkdir()
    first = make(tokenizer=str(tokenizer)).identity()
    (tokenizer / "tokenizer.json").write_text("{}")
    assert make(tokenizer=str(tokenizer)).identity() != first
    (model / "model.safetensors").write_text("new")
    assert make().identity() != plain


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"model": ""}, "needs model="),
        ({"seed": 3}, "use --seed"),
        ({"tensor_parallel_size": "two"}, "tensor_parallel_size must be a whole number"),
        ({"data_parallel_size": 2}, "accelerate launch --num_processes 2"),
        ({"mm_processor_kwargs": "{size: 3}"}, "mm_processor_kwargs is not valid JSON"),
        ({"chat_template": "missing.jinja"}, "chat_template file missing.jinja"),
    ],
)
def test_bad_arguments_are_refused_by_name(make, args, message):
    with pytest.raises(EttcError, match=message):
        make(**args)


def test_settings_apply_or_are_refused(make):
    assert make(max_new_tokens=4096).settings_used(Settings()) == Settings().gen_kwargs()
    with pytest.raises(EttcError, match="cannot apply typical_p"):
        make().settings_used(Settings(extra={"typical_p": 0.9}))
    with pytest.raises(EttcError, match="temperature up to 2"):
        make().settings_used(Settings(temperature=3))


@given(st.integers(2, 4), st.integers(1, 4), st.integers(1, 2), st.integers(1, 16))
def test_ranks_get_gpus_of_their_own_or_a_refusal(ranks, tensor, pipeline, count):
    sizes = {"tensor_parallel_size": tensor, "pipeline_parallel_size": pipeline}
    gpus = [f"GPU-{index}" for index in range(count)]

    def share(rank, **args):
        env = {"LOCAL_RANK": str(rank), "LOCAL_WORLD_SIZE": str(ranks)}
        env["CUDA_VISIBLE_DEVICES"] = ",".join(gpus)
        own = engine_environment(Arguments.parse({"model": "m"} | sizes | args), env)
        return own["CUDA_VISIBLE_DEVICES"].split(",")

    assert share(1, distributed_executor_backend="ray") == gpus
    if (needed := ranks * tensor * pipeline) > count:
        with pytest.raises(EttcError, match=f"{count} are visible"):
            share(0)
    else:
        assert [gpu for rank in range(ranks) for gpu in share(rank)] == gpus[:needed]


def test_the_configs_token_is_used_to_find_the_weights(make, monkeypatch):
    def download(repository, file, token, **options):
        return f"snapshots/commit-for-{token}/{file}"

    monkeypatch.setattr(weights, "hf_hub_download", download)
    assert make(model="some/gated", hf_token="t").identity()["weights"] == "commit-for-t"
