"""Each way in which servers differ, against the scripted one."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ettc_lmms.errors import EttcError
from ettc_lmms.model_wrappers.server import ServerBackend
from ettc_lmms.sampling.jobs import Sample
from ettc_lmms.sampling.settings import Settings
from support.servers import MockServer, error, picture_job, seeded_text

OPENAI_FIELDS = {
    "model", "messages", "temperature", "top_p", "seed", "n", "stop", "max_tokens",
    "max_completion_tokens", "presence_penalty", "frequency_penalty",
}  # fmt: skip


def draws_each_sample_once(backend, server, jobs):
    drawn = [(job.seed + number, sample.text) for job, number, sample in backend.draw(jobs)]
    seeds = [job.seed + number for job in jobs for number in job.numbers]
    assert sorted(drawn) == [(seed, seeded_text(seed)) for seed in seeds]
    assert sorted(server.served) == seeds


def three_jobs(**settings):
    return [picture_job(seed=seed, **settings) for seed in (100, 200, 300)]


def test_one_request_a_question_carries_every_value(server, connect):
    backend, jobs = connect(), three_jobs(until=("\n\n",))
    draws_each_sample_once(backend, server, jobs)
    assert len(server.requests) == 3
    body = server.requests[0]
    assert [part["type"] for part in body.pop("messages")[0]["content"]] == ["image_url", "text"]
    assert body == {
        "model": "mock",
        "n": 16,
        "seed": 100,
        "temperature": 0.8,
        "top_k": 50,
        "top_p": 0.95,
        "min_p": 0,
        "max_tokens": 1024,
        "stop": ["\n\n"],
        "presence_penalty": 0,
        "frequency_penalty": 0,
        "repetition_penalty": 1,
        "repeat_penalty": 1,
        "samplers": ["penalties", "temperature", "top_k", "top_p", "min_p"],
    }
    assert backend.settings_used(jobs[0].settings) == jobs[0].settings.gen_kwargs()


@settings(max_examples=20)
@given(
    st.lists(st.sets(st.integers(0, 19), min_size=1), min_size=1, max_size=3),
    st.integers(1, 20),
    st.integers(1, 20),
)
def test_any_gaps_and_caps_give_each_sample_its_own_seed(wanted, silent_cap, loud_cap):
    def refuse(body):
        return body.get("n", 1) > loud_cap and error(400, f"'n' must be at most {loud_cap}")

    with MockServer(most_choices=silent_cap, fault=refuse) as server:
        backend = ServerBackend({"model": "m", "base_url": server.url, "httpx_trust_env": 0}, {})
        jobs = [picture_job(sorted(numbers), 100 * i) for i, numbers in enumerate(wanted)]
        draws_each_sample_once(backend, server, jobs)


@pytest.mark.parametrize(("cap", "requests"), [(1, 48), (8, 6)])
def test_n_ignored_or_capped_in_silence_is_learned_once(server, connect, cap, requests):
    server.most_choices = cap
    draws_each_sample_once(connect(), server, three_jobs())
    assert len(server.requests) == requests
    assert sum(body.get("n", 1) > cap for body in server.requests) == 1


@pytest.mark.parametrize(
    ("status", "message", "cap", "refusals", "largest"),
    [
        (400, "n_cmpl cannot be greater than the number of slots", 4, 2, 4),
        (400, "Invalid 'n': integer above maximum value.", 8, 1, 8),
        (400, "Unsupported parameter: 'n' is not supported with this model.", 0, 4, 0),
        (400, "Only one candidate can be specified", 1, 4, 0),
        (500, "Only one completion choice is allowed", 1, 4, 0),
        (400, "Bad request", 1, 1, 0),
    ],
)
def test_n_refused_is_learned_once(server, connect, status, message, cap, refusals, largest):
    server.fault = lambda body: body.get("n", 0) > cap and error(status, message)
    draws_each_sample_once(connect(), server, three_jobs())
    asked = [body.get("n", 0) for body in server.requests]
    assert (sum(n > cap for n in asked), max(asked[refusals:])) == (refusals, largest)


def test_max_n_limits_a_request(server, connect):
    draws_each_sample_once(connect(max_n=5), server, [picture_job()])
    assert sorted(body.get("n", 1) for body in server.requests) == [1, 5, 5, 5]


def test_transformers_serve_is_told_to_sample_and_never_sent_stop(server, connect):
    def fault(body):
        if unknown := body.keys() - OPENAI_FIELDS - {"generation_config"}:
            return 422, {"detail": f"Unexpected fields in the request: {unknown}"}, {}
        return "stop" in body and (500, "Internal Server Error", {})

    server.fault, server.most_choices = fault, 1
    backend = connect()
    job = picture_job(until=(" The",), repetition_penalty=1.1, extra={"presence_penalty": 1.0})
    samples = {number: sample for _, number, sample in backend.draw([job])}
    assert samples == {n: Sample(f"Sample {1000 + n}.", None, False) for n in range(16)}
    assert len(server.requests) == 17
    assert json.loads(server.requests[-1]["generation_config"]) == {
        "do_sample": True,
        "top_k": 50,
        "min_p": None,
        "repetition_penalty": 1.1,
    }
    used = job.settings.gen_kwargs() | {"presence_penalty": None}
    assert backend.settings_used(job.settings) == used


@pytest.mark.parametrize(
    "refusal",
    [
        lambda name, body: error(400, f"Unrecognized request argument supplied: {name}"),
        lambda name, body: error(400, f'Unknown name "{name}": Cannot find field.'),
        lambda name, body: error(400, f"Extra input {name} in {body}"),
        lambda name, body: (
            422,
            {"detail": [{"loc": ["body", name], "msg": "Not permitted", "input": body}]},
            {},
        ),
    ],
)
def test_only_refused_fields_are_dropped_and_the_result_says_so(server, connect, refusal):
    def fault(body):
        return next((refusal(name, body) for name in body if name not in OPENAI_FIELDS), None)

    server.fault = fault
    backend, jobs = connect(), three_jobs()
    draws_each_sample_once(backend, server, jobs)
    assert server.requests[-1].keys() == OPENAI_FIELDS - {"stop", "max_completion_tokens"}
    assert len(server.requests) == 5 + 3
    assert backend.settings_used(Settings()) == Settings().gen_kwargs() | {"top_k": None}
    assert backend.settings_used(Settings(repetition_penalty=1.1))["repetition_penalty"] is None


def test_a_reasoning_model_with_fixed_settings(server, connect):
    refusals = {
        "max_tokens": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
        "temperature": "Unsupported value: 'temperature' does not support 0.8 with this model.",
        "top_p": "Unsupported parameter: 'top_p' is not supported with this model.",
    }
    server.fault = lambda body: next((error(400, refusals[k]) for k in refusals if k in body), None)
    backend = connect()
    draws_each_sample_once(backend, server, three_jobs())
    assert server.requests[-1]["max_completion_tokens"] == 1024
    lost = {"temperature": None, "top_p": None}
    assert backend.settings_used(Settings()) == Settings().gen_kwargs() | lost


def test_the_temperature_is_the_last_to_go(server, connect):
    message = "`temperature` and `top_p` cannot both be specified for this model."
    server.fault = lambda body: "top_p" in body and error(400, message)
    draws_each_sample_once(connect(), server, three_jobs())
    assert server.requests[-1]["temperature"] == 0.8


@pytest.mark.parametrize(
    "message",
    ["temperature must be in [0, 0.5]", "'max_tokens' is too large", "top_k must be below 20"],
)
def test_a_bad_value_is_an_error_and_not_dropped(server, connect, message):
    server.fault = lambda body: message.split()[0].strip("'") in body and error(400, message)
    with pytest.raises(EttcError, match="question 1000") as caught:
        list(connect().draw([picture_job()]))
    assert message in str(caught.value)
    assert not server.served


def test_a_setting_cannot_vanish_in_the_middle_of_a_run(server, connect):
    server.fault = lambda body: server.served and "top_k" in body and error(400, "Unknown: top_k")
    with pytest.raises(EttcError, match="top_k"):
        list(connect().draw(three_jobs()))
    assert len(server.served) == 16
