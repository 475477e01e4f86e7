import pytest

from ettc_lmms.model_wrappers.server import ServerBackend
from support.servers import MockServer


@pytest.fixture
def server():
    with MockServer() as mock:
        yield mock


@pytest.fixture
def connect(server):
    """Make back ends for the scripted server, whose waits are short."""

    def connect(env=None, **args):
        quick = {"retry_backoff_s": 0.01, "retry_for_s": 0, "httpx_trust_env": False}
        return ServerBackend({"model": "mock", "base_url": server.url} | quick | args, env or {})

    return connect
