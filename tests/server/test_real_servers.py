import time

import pytest

from ettc_lmms.errors import EttcError
from ettc_lmms.model_wrappers.server import ServerBackend
from support import servers
from support.servers import picture_job, small_smol, tqa_job

pytestmark = pytest.mark.real


@pytest.fixture(scope="module", params=["transformers_server", "vllm_server", "llama_server"])
def real(request, tmp_path_factory):
    if request.param == "llama_server":
        starting = servers.llama_server(slots=8)  # fewer than the samples
    else:
        starting = getattr(servers, request.param)(small_smol(tmp_path_factory.mktemp("model")))
    with starting as server:
        yield server


def backend_for(server, **args):
    address = {"model": server.model, "base_url": server.url, "httpx_trust_env": False}
    return ServerBackend(address | args, {})


def draw(backend, job):
    return {drawn.number: drawn.sample for drawn in backend.draw([job])}


def sixteen_varied_samples(backend, job):
    started = time.monotonic()
    samples = draw(backend, job)
    texts = [sample.text for sample in samples.values()]
    print(f"{len(set(texts))} distinct in {time.monotonic() - started:.1f} s: {texts}")
    assert sorted(samples) == list(range(16))
    assert len(set(texts)) >= 5
    assert backend.settings_used(job.settings) == job.settings.gen_kwargs()
    return samples


def test_the_picture_and_the_settings_reach_the_model(real):
    backend = backend_for(real)
    backend.check()
    settings = {"max_new_tokens": 10, "until": ("\n\n",)}
    samples = sixteen_varied_samples(backend, picture_job(**settings))
    assert sum("red" in s.text or "circle" in s.text for s in samples.values()) >= 4
    assert {sample.cut_off for sample in samples.values()} - {False} == {True}
    # A top-up has the sample's own seed. Rounding may differ later on.
    assert draw(backend, picture_job([5], **settings))[5].text[:12] == samples[5].text[:12]
    narrow = draw(backend, picture_job(range(2), top_k=1, temperature=2, max_new_tokens=6))
    assert narrow[0].text == narrow[1].text


def test_a_benchmark_question(real, shared):
    sixteen_varied_samples(backend_for(real), tqa_job(shared))


def test_refusals_are_errors(real):
    with pytest.raises(EttcError, match="question 1000"):
        draw(backend_for(real), picture_job(question="word " * 9000, max_new_tokens=8))
    if real.model != "smol":  # llama-server answers to any name
        with pytest.raises(EttcError, match="other"):
            backend_for(real, model="other").check()
