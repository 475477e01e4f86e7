import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from ettc_lmms.errors import EttcError
from ettc_lmms.model_wrappers.server import arguments, session
from ettc_lmms.sampling.jobs import Job, Prompt
from ettc_lmms.sampling.settings import Settings
from support.servers import error, picture_job, seeded_text


def jobs(count, samples=2):
    return (picture_job(range(samples), seed=100 * i) for i in range(count))


def by_seed(drawn):
    return {job.seed + number: sample.text for job, number, sample in drawn}


def expected(count, samples=2):
    seeds = (100 * i + number for i in range(count) for number in range(samples))
    return {seed: seeded_text(seed) for seed in seeds}


def choice(content, finish="stop", index=0):
    return {"index": index, "message": {"content": content}, "finish_reason": finish}


FAULTS = [
    "drop",
    error(408, "timeout"),
    error(429, "slow down"),
    error(500, "oops"),
    error(404, "no upstream"),
    (502, "<html>Bad gateway</html>", {}),
    (200, "<html>Sign in</html>", {}),
    (200, '{"choices": [{"message": {"cont', {}),
    (200, {"error": {"message": "provider down"}}, {}),
    (200, {"choices": []}, {}),
    (200, {"choices": [choice(None)]}, {}),
    (200, {"choices": [choice("half a repl", "abort")]}, {}),
]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failed_request_is_retried_and_never_a_sample(server, connect, fault):
    server.fault = lambda _: len(server.requests) % 2 == 0 and fault
    assert by_seed(connect(num_concurrent=1).draw(jobs(3))) == expected(3)
    assert len(server.requests) == 5


def test_only_the_failed_choice_of_a_reply_is_drawn_again(server, connect):
    choices = [choice(seeded_text(i), "error" if i == 1 else "stop", i) for i in (2, 1, 0)]
    server.fault = lambda body: "n" in body and (200, {"choices": choices}, {})
    assert by_seed(connect().draw(jobs(1, 3))) == expected(1, 3)
    assert server.served == [1]


def test_the_servers_wait_is_honoured_beyond_our_own_patience(server, connect):
    times = []

    def fault(_):
        times.append(time.monotonic())
        return len(times) == 1 and error(429, "slow down", {"Retry-After": "0.4"})

    server.fault = fault
    assert by_seed(connect().draw(jobs(1))) == expected(1)
    assert times[1] - times[0] >= 0.4


@pytest.mark.parametrize(
    ("fault", "attempts", "message"),
    [
        (error(500, "oops"), 5, "answered 500: oops.*question 0: 5 attempts"),
        (error(429, "later", {"Retry-After": "86400"}), 1, "a wait of 86400 s"),
        (error(429, "insufficient_quota"), 1, "insufficient_quota"),
        (error(401, "who?"), 1, "Check api_key"),
        (error(404, "no such model"), 2, "model's name"),
    ],
)
def test_giving_up_names_the_cause(server, connect, fault, attempts, message):
    server.fault = lambda _: fault
    with pytest.raises(EttcError, match=message):
        next(connect().draw(jobs(3)))
    assert len(server.requests) == attempts


def test_a_server_that_goes_away_and_returns(server, connect):
    drawn = []
    for item in connect(retry_for_s=60, max_retries=1, num_concurrent=3).draw(jobs(12)):
        drawn.append(item)
        if len(drawn) == 5:
            server.stop()
            threading.Timer(0.5, server.start).start()
    assert len(drawn) == 24
    assert by_seed(drawn) == expected(12)


def test_a_request_that_hangs_is_sent_again(server, connect, monkeypatch):
    monkeypatch.setattr(arguments, "LEAST_TIMEOUT_S", 0.5)
    server.fault = lambda _: len(server.requests) == 1 and (time.sleep(2) or "drop")
    backend = connect()
    assert by_seed(backend.draw(jobs(1))) == expected(1)
    assert len(server.requests) == 2


def test_a_request_does_not_time_out_in_a_queue_that_moves(server, connect, monkeypatch):
    monkeypatch.setattr(arguments, "LEAST_TIMEOUT_S", 1.5)
    one_at_a_time = threading.Lock()

    def queue(_):
        with one_at_a_time:
            time.sleep(0.1)

    server.fault = queue
    assert by_seed(connect().draw(jobs(22))) == expected(22)
    assert len(server.requests) == 22


def test_samples_in_flight_arrive_before_the_error(server, connect):
    def fault(body):
        if body["seed"] == 100:
            return error(400, "The image cannot be decoded")
        return time.sleep(0.5 if body["seed"] else 0)

    server.fault = fault
    drawn = []
    with pytest.raises(EttcError, match=r"cannot be decoded.*question 100"):
        drawn.extend(connect(num_concurrent=4).draw(jobs(50)))
    assert sorted(by_seed(drawn)) == sorted(server.served)
    assert {200, 300, 400} <= set(server.served)
    assert len(server.served) < 50


def test_samples_in_flight_arrive_before_a_broken_image_is_reported(server, connect):
    broken = Job("question x", Prompt((b"not an image",)), Settings(), 0, (0,))
    server.delay, drawn = 0.2, []

    def source():
        yield from jobs(3)
        while len(server.requests) < 3:
            time.sleep(0.01)
        yield broken

    with pytest.raises(EttcError, match="question x: the image"):
        drawn.extend(connect().draw(source()))
    assert by_seed(drawn) == expected(3)


def test_requests_and_reading_ahead_are_bounded(server, connect):
    server.delay, read, done = 0.05, [], 0
    source = (read.append(threading.get_ident()) or job for job in jobs(20, 1))
    for done, _ in enumerate(connect(num_concurrent=4).draw(source), 1):
        assert len(read) < done + 4
    assert done == 20
    assert 1 < server.peak <= 4
    assert set(read) == {threading.get_ident()}


def test_closing_early_abandons_open_requests(server, connect):
    release = threading.Event()
    server.fault = lambda body: body["seed"] > 100 and release.wait() and "drop"
    threads = set(threading.enumerate())
    drawing = connect().draw(jobs(9, 1))
    next(drawing), next(drawing)
    drawing.close()
    assert not [t for t in set(threading.enumerate()) - threads if "portal" in t.name]
    release.set()


@pytest.mark.parametrize("ending", ["list(drawing)", "time.sleep(600)"])
def test_ctrl_c_ends_the_process(server, ending):
    release = threading.Event()
    server.fault = lambda body: body["seed"] > 100 and release.wait() and "drop"
    script = f"""
import signal, time
signal.signal(signal.SIGINT, signal.default_int_handler)
from ettc_lmms.model_wrappers.server import ServerBackend
from support.servers import picture_job
backend = ServerBackend(dict(model="m", base_url="{server.url}", httpx_trust_env=False), dict())
drawing = backend.draw(picture_job([0], 100 * i) for i in range(9))
next(drawing), next(drawing)
print(flush=True)
{ending}
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    child = subprocess.Popen([sys.executable, "-c", script], cwd=Path(__file__).parents[1], **pipes)
    try:
        child.stdout.readline()
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=60)[1].endswith(b"KeyboardInterrupt\n")
    finally:
        child.kill()
        release.set()


@pytest.mark.parametrize("start", [lambda b: b.check(), lambda b: next(b.draw(jobs(1)))])
def test_a_wrong_address_fails_at_once(server, connect, start):
    backend = connect(retry_for_s=3600)
    server.stop()
    with pytest.raises(EttcError, match=f"{server.url} did not answer.*base_url"):
        start(backend)


@pytest.mark.parametrize(
    "fault",
    [
        error(401, "no"),
        error(404, "no"),
        error(400, "Server is pinned to 'a'; requested 'mock'."),
        (200, "<html>Welcome</html>", {}),
    ],
)
def test_check_fails_on_a_wrong_key_model_or_page(server, connect, fault):
    server.fault = lambda _: fault
    with pytest.raises(EttcError, match=f"answered {fault[0]}"):
        connect().check()


@pytest.mark.parametrize(
    "fault",
    [
        None,
        lambda _: error(429, "busy"),
        lambda _: error(503, "Loading model"),
        lambda _: error(400, "Unsupported parameter: 'max_tokens'"),
        lambda _: time.sleep(2),
    ],
)
def test_check_passes_a_server_that_is_only_busy(server, connect, monkeypatch, fault):
    monkeypatch.setattr(session, "PROBE_TIMEOUT_S", 1)
    server.fault = fault
    connect().check()
    assert (len(server.probes), server.requests) == (1, [])


def test_a_server_that_passed_the_check_is_waited_for(server, connect):
    backend = connect(retry_for_s=60)
    backend.check()
    server.stop()
    threading.Timer(0.5, server.start).start()
    assert by_seed(backend.draw(jobs(1))) == expected(1)
