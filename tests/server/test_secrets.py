import json
import logging
import traceback
from urllib.parse import quote

import pytest
from loguru import logger

from ettc_lmms.errors import EttcError
from support.servers import error, picture_job

SECRET = "made-up+k3y_0123456789abcdef"
TRACE = "0123456789abcdef"


@pytest.fixture(params=["argument", "environment", "password", "user", "query", "path"])
def backend(request, server, connect):
    host, spelled = server.url.removeprefix("http://").removesuffix("/v1"), quote(SECRET)
    return connect(
        **{
            "argument": {"api_key": SECRET},
            "environment": {"env": {"OPENAI_API_KEY": SECRET + "\r\n"}},
            "password": {"base_url": f"http://me:{spelled}@{host}/v1"},
            "user": {"base_url": f"http://{spelled}@{host}/v1"},
            "query": {"base_url": f"http://{host}/v1?key={spelled}"},
            "path": {"base_url": f"http://{host}/{SECRET}/v1"},
        }[request.param]
    )


@pytest.fixture
def logs(caplog):
    caplog.set_level(logging.DEBUG)
    sink = logger.add(caplog.handler)
    yield caplog
    logger.remove(sink)


@pytest.mark.parametrize("status", [200, 400, 401, 500])
def test_an_echoed_key_reaches_no_error_log_or_identity(server, backend, logs, status):
    def echo(_):
        path, headers = server.seen[-1]
        said = f"{SECRET} at {path} with {headers['Authorization']}"
        return error(status, said, {"X-Echo": said})

    server.fault = echo
    with pytest.raises(EttcError, match=r"\*\*\*") as caught:
        list(backend.draw([picture_job()]))
    assert caught.value.__context__ is None
    shown = "".join(traceback.format_exception(caught.value)) + logs.text
    shown += json.dumps(backend.identity())
    assert "HTTP Request" in shown
    assert TRACE not in shown
    credentials = server.seen[-1][1]["Authorization"].split()[1]
    assert credentials == "EMPTY" or credentials not in shown


def test_a_key_in_a_reply_is_not_stored(server, backend):
    server.text = lambda _: f"Your key is {SECRET}."
    assert next(backend.draw([picture_job([0])])).sample.text == "Your key is ***."


def test_a_refused_connection_shows_no_key(server, backend):
    server.stop()
    with pytest.raises(EttcError) as caught:
        backend.check()
    assert TRACE not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("key", ["EMPTY", "anything", 1234, "A"])
def test_a_stand_in_key_leaves_samples_alone(server, connect, key):
    server.text = lambda _: f"It is {key}."
    assert next(connect(api_key=key).draw([picture_job([0])])).sample.text == f"It is {key}."


@pytest.mark.parametrize(
    "args",
    [
        {"api_key": f"{SECRET}\nmore"},
        {"api_key": f"“{SECRET}”"},
        {"base_url": f"me:{SECRET}@127.0.0.1/v1"},
        {"base_url": f"http://127.0.0.1:{SECRET}/v1"},
        {"base_url": f"http://127.0.0.1:80/{SECRET}@127.0.0.1/v1"},
        {"apikey": SECRET},
    ],
)
def test_a_mistyped_argument_shows_no_key(connect, args):
    with pytest.raises(EttcError) as caught:
        connect(**args)
    assert TRACE not in "".join(traceback.format_exception(caught.value))
