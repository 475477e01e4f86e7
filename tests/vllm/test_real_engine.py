import inspect
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from ettc_lmms.errors import EttcError
from ettc_lmms.model_wrappers.vllm_engine import VllmBackend, supports, worker
from ettc_lmms.model_wrappers.vllm_engine.arguments import _EXTRAS, Arguments, sampling_params
from ettc_lmms.model_wrappers.vllm_engine.installation import abilities, installed
from ettc_lmms.sampling.settings import Settings
from support.servers import VLLM_ENV, picture_job, small_smol, still_running, tqa_job

pytestmark = [pytest.mark.real, pytest.mark.skipif(not installed(), reason="needs vLLM")]

ENV = os.environ | VLLM_ENV
TORCHRUN = {"RANK": "1", "WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "0"}


@pytest.fixture
def model_args(tmp_path):
    if not abilities(ENV).has_device:
        pytest.skip("this vLLM has no device here")
    return {
        "model": str(small_smol(tmp_path)),
        "dtype": "float32",  # most CPUs only emulate bfloat16
        "max_model_len": 512,
        "max_num_seqs": 16,
        "enforce_eager": True,
        "limit_mm_per_prompt": '{"image": 1}',
    }


def test_sixteen_varied_samples_then_a_long_prompt_and_no_process_left(model_args):
    backend = VllmBackend(model_args, ENV | TORCHRUN)
    backend.check()
    whole = picture_job(max_new_tokens=24)
    gaps = picture_job([2, 3, 9], max_new_tokens=24)
    stopped = picture_job(range(4), max_new_tokens=24, until=(" ",))
    long = picture_job(seed=7, question="word " * 3000)
    drawn, family, times = {}, [], [time.monotonic()]
    with pytest.raises(EttcError, match=r"question 7.*512"):
        for job, number, sample in backend.draw([whole, gaps, stopped, long]):
            drawn.setdefault(job, {})[number] = sample
            family = family or psutil.Process().children(recursive=True)
            times.append(time.monotonic())
    texts = [sample.text for sample in drawn[whole].values()]
    print(f"{len(set(texts))} distinct, {len(family)} processes: {texts}")
    print(f"first {times[1] - times[0]:.1f} s, close {time.monotonic() - times[-1]:.1f} s")
    assert sorted(drawn[whole]) == list(range(16))
    assert len(set(texts)) >= 5
    assert sum("red" in text.lower() or "circle" in text.lower() for text in texts) >= 4
    assert all(s.tokens == 24 for s in drawn[whole].values() if s.cut_off)
    # A sample's seed is its own, whichever request draws it. Rounding may differ later on.
    assert {n: s.text[:12] for n, s in drawn[gaps].items()} == {
        n: drawn[whole][n].text[:12] for n in (2, 3, 9)
    }
    assert all(" " not in sample.text for sample in drawn[stopped].values())
    assert len(family) >= 3
    assert not still_running(family)


def test_a_benchmark_question(shared, model_args):
    drawn, times = [], []

    def jobs():
        times.append(time.monotonic())
        yield tqa_job(shared)

    for item in VllmBackend(model_args, ENV).draw(jobs()):
        drawn.append(item)
        times.append(time.monotonic())
    texts = [item.sample.text for item in drawn]
    print(f"{len(set(texts))} distinct in {times[-1] - times[0]:.1f} s: {texts}")
    assert sorted(item.number for item in drawn) == list(range(16))
    assert len(set(texts)) >= 5


def test_no_process_outlives_a_killed_parent(model_args):
    script = f"""
import os, time
from ettc_lmms.model_wrappers.vllm_engine import VllmBackend
from support.servers import picture_job
jobs = (picture_job(seed=100 * i, max_new_tokens=24) for i in range(1000))
for _ in VllmBackend({model_args!r}, os.environ).draw(jobs):
    print("DRAWN", flush=True)
"""
    env = ENV | {"PYTHONPATH": str(Path(__file__).parents[1])}
    with subprocess.Popen(
        [sys.executable, "-c", script], env=env, stdout=subprocess.PIPE
    ) as parent:
        assert b"DRAWN\n" in parent.stdout
        family = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
        killed = time.monotonic()
        assert len(family) >= 3
        assert not still_running(family, wait=20)
        print(f"{len(family)} processes gone in {time.monotonic() - killed:.1f} s")


def test_supports_follows_the_device_and_the_architecture(tmp_path):
    has_device = abilities(os.environ).has_device
    for architecture, known in (
        ("Qwen2_5_VLForConditionalGeneration", True),
        ("Gemma3ForConditionalGeneration", True),
        ("MllamaForConditionalGeneration", False),
    ):
        (tmp_path / "config.json").write_text(f'{{"architectures": ["{architecture}"]}}')
        assert (architecture in abilities(os.environ).architectures) == known
        assert supports(str(tmp_path)) == (known and has_device)


def test_vllm_accepts_every_argument_that_we_pass():
    from vllm import LLM, EngineArgs
    from vllm.config import SchedulerConfig
    from vllm.v1.engine.core_client import EngineCoreClient
    from vllm.v1.engine.llm_engine import LLMEngine

    parallel = {
        "tensor_parallel_size": 4,
        "pipeline_parallel_size": 2,
        "distributed_executor_backend": "ray",
    }
    stock = {"model": ".", "batch_size": 8, "max_pixels": 1, "revision": "main"}
    arguments = Arguments.parse(stock | parallel).engine
    inspect.signature(LLM).bind(**arguments)
    assert EngineArgs(**arguments).tensor_parallel_size == 4

    extra = {
        "bad_words": ["x"],
        "frequency_penalty": 0.1,
        "ignore_eos": True,
        "logit_bias": {1: 2.0},
        "min_p": 0.1,
        "min_tokens": 2,
        "presence_penalty": 0.1,
        "skip_special_tokens": False,
        "stop_token_ids": [1],
    }
    assert {*extra, "chat_template_kwargs"} == set(_EXTRAS)
    for settings in (Settings(), Settings(top_k=0, until=("\n",), extra=extra)):
        ours = sampling_params(settings) | {"n": 16, "seed": 2**31 + 15}
        theirs = worker.sampling_params(ours)
        assert {name: getattr(theirs, name) for name in ours} == ours

    inspect.signature(LLM._preprocess_chat_one).bind(
        None, [], chat_template=None, chat_template_kwargs=None
    )
    assert list(inspect.signature(LLMEngine.add_request).parameters)[1:4] == [
        "request_id",
        "prompt",
        "params",
    ]
    for method in (LLMEngine.step, LLMEngine.has_unfinished_requests, EngineCoreClient.shutdown):
        inspect.signature(method).bind(None)
    assert "max_num_seqs" in SchedulerConfig.__dataclass_fields__
