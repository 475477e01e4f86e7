import time

import pytest

from ettc_lmms.errors import EttcError
from ettc_lmms.model_wrappers.server import ServerBackend
from support.servers import llama_server, picture_job, small_smol, transformers_server, vllm_server

pytestmark = pytest.mark.real


def backend_for(server, **args):
    address = {"model": server.model, "base_url": server.url, "httpx_trust_env": False}
    return ServerBackend(address | args, {})


def draw(backend, job):
    return {drawn.number: drawn.sample for drawn in backend.draw([job])}


def shows_sixteen_varied_samples(server):
    backend = backend_for(server)
    backend.check()
    job = picture_job(max_new_tokens=12, until=("\n\n",))
    started = time.monotonic()
    samples = draw(backend, job)
    texts = [sample.text for sample in samples.values()]
    print(f"{len(set(texts))} distinct in {time.monotonic() - started:.1f} s: {texts}")
    assert sorted(samples) == list(range(16))
    assert len(set(texts)) >= 8
    assert sum("red" in text.lower() or "circle" in text.lower() for text in texts) >= 4
    assert {sample.cut_off for sample in samples.values()} - {False} == {True}
    assert backend.settings_used(job.settings) == job.settings.gen_kwargs()
    # top_k reaches the sampler: with one candidate, seeds make no difference.
    narrow = draw(backend, picture_job(range(2), top_k=1, temperature=2, max_new_tokens=6))
    assert narrow[0].text == narrow[1].text
    return backend, job, samples


def test_transformers_serve(tmp_path):
    with transformers_server(small_smol(tmp_path)) as server:
        backend, job, samples = shows_sixteen_varied_samples(server)
        again = picture_job([5], max_new_tokens=12, until=job.settings.until)
        assert draw(backend, again) == {5: samples[5]}
        with pytest.raises(EttcError, match="other"):
            backend_for(server, model="other").check()


def test_vllm_server(tmp_path):
    with vllm_server(small_smol(tmp_path)) as server:
        backend, _, _ = shows_sixteen_varied_samples(server)
        with pytest.raises(EttcError, match="404"):
            backend_for(server, model="other").check()
        with pytest.raises(EttcError, match="2048"):
            draw(backend, picture_job(question="word " * 3000, max_new_tokens=8))
        with pytest.raises(EttcError, match="temperature"):
            draw(backend_for(server), picture_job(temperature=3))


def test_llama_server_with_fewer_slots_than_samples():
    with llama_server(slots=8) as server:
        shows_sixteen_varied_samples(server)
