import json
import time
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ettc_lmms.model_wrappers.server.replies import asked_wait, error_text, read_reply
from ettc_lmms.sampling.jobs import Sample


def reply(*messages, finish="stop"):
    choices = [{"index": 0, "message": message, "finish_reason": finish} for message in messages]
    return json.dumps({"choices": choices, "usage": {"completion_tokens": 9}})


@pytest.mark.parametrize(
    ("message", "finish", "sample"),
    [
        ({"content": "B"}, "stop", Sample("B", 9, False)),
        ({"content": "B"}, None, Sample("B", 9, None)),
        ({"content": ""}, "stop", Sample("", 9, False)),
        ({"content": None}, "length", Sample("", 9, True)),
        ({"content": [{"type": "text", "text": "B"}]}, "stop", Sample("B", 9, False)),
        ({"content": None, "refusal": "No."}, "stop", Sample("No.", 9, False)),
        ({"content": "B", "reasoning": "A?"}, "stop", Sample("<think>A?</think>B", 9, False)),
        (
            {"content": "B", "reasoning_content": "A"},
            "length",
            Sample("<think>A</think>B", 9, True),
        ),
        ({"content": None, "reasoning": "A?"}, "length", Sample("<think>A?", 9, True)),
        ({"content": "", "reasoning": "A?"}, "stop", Sample("<think>A?</think>", 9, False)),
        ({"content": "B END more STOP"}, "length", Sample("B ", None, False)),
    ],
)
def test_a_choice_as_a_sample(message, finish, sample):
    assert read_reply(reply(message, finish=finish), 1, ("STOP", "END")).samples == {0: sample}


def test_several_choices_have_no_token_count_and_may_share_an_index():
    samples = read_reply(reply({"content": "A"}, {"content": "B"}), 2, ()).samples
    assert samples == {0: Sample("A", None, False), 1: Sample("B", None, False)}


NAMES = st.sampled_from(["index", "message", "content", "reasoning", "finish_reason", "text"])
JSON = st.recursive(
    st.none() | st.integers(-1, 3) | st.sampled_from(["", "stop", "length"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner),
)


@given(st.lists(st.dictionaries(NAMES, JSON), max_size=3) | JSON, JSON)
def test_any_json_gives_sound_samples_or_none(choices, usage):
    body = json.dumps({"choices": choices, "usage": usage})
    samples = read_reply(body, 2, ()).samples
    assert samples.keys() <= {0, 1}
    assert all(isinstance(sample.text, str) for sample in samples.values())
    assert isinstance(error_text(body), str)


def test_waits_in_each_spelling():
    assert asked_wait({"retry-after-ms": "1500", "retry-after": "2"}) == 1.5
    assert asked_wait({"retry-after": "2"}) == 2
    assert 500 < asked_wait({"retry-after": formatdate(time.time() + 600, usegmt=True)}) <= 600
    assert [asked_wait({"retry-after": value}) for value in ("soon", "-1", "nan")] == [0, 0, 0]
