import json
import os
import random
import subprocess
import sys
import textwrap

import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from lmms_eval.api.model import lmms
from loguru import logger

from ettc_lmms.errors import EttcError
from ettc_lmms.model_wrappers.stock import StockBackend, backend
from ettc_lmms.questions import images
from ettc_lmms.sampling.jobs import Job, Prompt
from ettc_lmms.sampling.settings import Settings
from support.data import png

KEY = "sk-not-a-real-key"


class Scripted(lmms):
    """Answers each request with `script(self, request)`."""

    loglikelihood = generate_until_multi_round = None

    def __init__(self, script, batch_size, api_key=None, engine=None, **others):
        super().__init__()
        self.script, self.batch_size, self.engine = script, int(batch_size), engine
        vars(self).update(others)

    def generate_until(self, requests):
        self.latest = requests
        return [self.script(self, request) for request in requests]

    def doc(self, request):
        doc_id, task, split = request.args[3:]
        return self.task_dict[task][split][doc_id]


class Chatty(Scripted):
    is_simple = False


def dice(*_):
    return f"{random.random()} {np.random.rand()} {torch.rand(()).item()}"


def job(numbers=(0,), seed=7, parts=("Which?",), system="", **values):
    return Job("question 9", Prompt(parts, system), Settings(**values), seed, tuple(numbers))


@pytest.fixture
def member(plug_in, monkeypatch):
    monkeypatch.setattr(backend, "release_memory", lambda: None)  # A collection takes 0.3 s.
    monkeypatch.setattr(Scripted, "clean", lambda _: None)

    def build(script, wrapper=Scripted, batch_size=None, env=(), **arguments):
        arguments["script"] = script
        return StockBackend(plug_in(wrapper), arguments, batch_size=batch_size, env=dict(env))

    return build


def texts(backend, *jobs):
    return [drawn.sample.text for drawn in backend.draw(jobs)]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sets(st.integers(0, 7), min_size=1).map(sorted))
def test_a_sample_depends_on_its_seed_alone(member, numbers):
    whole = texts(member(dice), job(range(8)))
    assert len({number for text in whole for number in text.split()}) == 24
    assert texts(member(dice), job(numbers)) == [whole[number] for number in numbers]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(2, 8), st.sets(st.integers(0, 7), min_size=1, max_size=7))
def test_what_is_left_of_a_batch_repeats_nothing(member, batch_size, stored):
    backend = member(dice, batch_size=batch_size)
    first = texts(backend, job(range(8)))
    again = texts(backend, job(sorted(set(range(8)) - stored)))
    assert not {first[number] for number in stored} & set(again)


@pytest.mark.parametrize("width", [{"batch_size": "4"}, {"num_concurrent": 4}])
def test_batches_are_full_and_jobs_are_read_lazily(member, width):
    jobs = iter([job(range(3)) for _ in range(3)])
    samples = member(lambda lm, _: str(len(lm.latest)), **width).draw(jobs)
    assert next(samples).sample.text == "4"
    assert jobs.__length_hint__() == 1
    assert [drawn.sample.text for drawn in samples] == [*"4444444", "1"]


def test_each_request_has_its_own_jobs_settings(member):
    def popping(_, request):
        return f"{request.args[1].pop('top_k')}{request.args[1]['until'].pop().upper()}"

    jobs = job(range(2), top_k=5, until=("x",)), job(range(2), top_k=6, until=("y",))
    assert texts(member(popping, batch_size=4), *jobs) == ["5X", "5X", "6Y", "6Y"]


def test_a_wrappers_own_cache_never_answers(member):
    cache = {}
    backend = member(lambda _, request: cache.setdefault(request.args[3:], dice()))
    assert len({*texts(backend, job(range(4))), *texts(backend, job(range(4, 8)))}) == 8


def test_a_simple_wrapper_gets_text_and_fresh_pictures(member):
    def look(lm, request):
        pictures = request.args[2](lm.doc(request))
        colours = [picture.getpixel((0, 0)) for picture in pictures]
        pictures[0].close()
        return repr((request.args[0], colours))

    asked = job(range(2), parts=(png("red"), png("blue"), "Which?"), system="Be brief.")
    expected = repr(("Be brief.\n\nWhich?", [(255, 0, 0), (0, 0, 255)]))
    assert texts(member(look), asked) == [expected] * 2


@pytest.mark.parametrize("system", ["", "Be brief."])
def test_a_chat_wrapper_gets_the_turns(member, system):
    def look(lm, request):
        turns = request.args[1](lm.doc(request))
        return json.dumps(
            [[t["role"], *(c.get("text") or c["url"].size for c in t["content"])] for t in turns]
        )

    (text,) = texts(member(look, Chatty), job(parts=("Is", png(), "red?"), system=system))
    assert json.loads(text) == [["system", system]] * bool(system) + [
        ["user", "Is", [32, 32], "red?"]
    ]


def test_pictures_are_decoded_once_and_only_on_demand(member, monkeypatch):
    decoded = []
    decode = images.decode
    monkeypatch.setattr(images, "decode", lambda data: decoded.append(data) or decode(data))
    asked = job(range(16), parts=(png(), "Which?"))
    texts(member(dice), asked)
    assert not decoded
    texts(member(lambda lm, request: str(request.args[2](lm.doc(request)))), asked)
    assert len(decoded) == 1


def test_a_failed_request_is_no_sample_and_loses_no_other(member):
    def script(_, request):
        return "[LMMS_EVAL_REQUEST_FAILED after 5]" if request.args[0] == "bad" else "B"

    samples = member(script, batch_size=2).draw([job(parts=("bad",)), job()])
    assert next(samples).sample.text == "B"
    with pytest.raises(EttcError, match="keep failing, on question 9"):
        next(samples)


def test_an_empty_reply_is_a_sample_unless_an_error_was_logged(member):
    assert texts(member(lambda *_: ""), job()) == [""]
    with pytest.raises(EttcError, match="All 5 attempts failed, on question 9"):
        texts(member(lambda *_: logger.error("All 5 attempts failed") or ""), job())


def test_until_applies_though_the_wrapper_ignores_it(member):
    assert texts(member(lambda *_: "B. Or C? No."), job(until=("?", "."))) == ["B"]


def test_the_entrys_environment_lasts_only_for_the_draw(member, monkeypatch):
    monkeypatch.setenv("ETTC_TEST_OLD", "before")
    env = {"ETTC_TEST_OLD": "a", "ETTC_TEST_NEW": 1}
    backend = member(lambda *_: "".join(map(os.getenv, env)), env=env)
    assert list(map(os.getenv, env)) == ["before", None]
    assert texts(backend, job()) == ["a1"]
    assert list(map(os.getenv, env)) == ["before", None]


@pytest.mark.parametrize("where", [{"api_key": KEY}, {"env": {"GOOGLE_API_KEY": KEY}}])
def test_no_key_is_in_an_error_or_a_log(member, where):
    def leak(*_):
        logger.error(f"refused {KEY}")
        raise ConnectionError(f"bad key {KEY}")

    lines = []
    sink = logger.add(lines.append, format="{message}")
    with pytest.raises(EttcError, match=r"ConnectionError: bad key.*on question 9") as raised:
        texts(member(leak, **where), job())
    logger.remove(sink)
    assert lines == ["refused [REDACTED]\n"]
    assert KEY not in str(raised.value)
    assert raised.value.__suppress_context__


def test_an_engine_is_shut_down(member):
    class Engine:
        running = True

        def shutdown(self):
            self.running = False

    samples = member(dice, engine=(engine := Engine())).draw([job(range(2))])
    next(samples)
    assert engine.running
    samples.close()
    assert not engine.running


@pytest.mark.real
def test_one_rank_builds_a_wrapper_while_another_never_does(tmp_path):
    script = """
        import datetime, torch
        from accelerate import Accelerator, InitProcessGroupKwargs
        from lmms_eval.models.simple.dummy import Dummy
        from ettc_lmms.model_wrappers.stock import StockBackend
        from ettc_lmms.sampling.jobs import Job, Prompt, Settings

        def build(self, plain=Dummy.__init__, **arguments):
            plain(self, **arguments)
            self.model = Accelerator().prepare(torch.nn.Linear(2, 2))
            Accelerator().wait_for_everyone()

        Dummy.__init__ = build
        patience = InitProcessGroupKwargs(timeout=datetime.timedelta(seconds=90))
        ranks = Accelerator(cpu=True, kwargs_handlers=[patience])
        count = torch.zeros(1)
        if ranks.process_index == 1:
            job = Job("q", Prompt(("Which?",)), Settings(), 0, (0, 1, 2))
            count += len(list(StockBackend("dummy", {}).draw([job])))
        torch.distributed.all_reduce(count)
        assert (ranks.num_processes, count.item()) == (2, 3)
    """
    (tmp_path / "ranks.py").write_text(textwrap.dedent(script))
    launch = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    command = [*launch, "--local-addr=127.0.0.1", tmp_path / "ranks.py"]
    subprocess.run(command, check=True, env=os.environ | {"ACCELERATE_USE_CPU": "true"})
