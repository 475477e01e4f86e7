import inspect
from urllib.parse import quote

import pytest

from ettc_lmms.errors import EttcError
from ettc_lmms.model_wrappers.server import HARNESS_MODELS, ServerBackend
from ettc_lmms.sampling.settings import Settings
from support.servers import picture_job


def first_request(backend, server, **settings):
    list(backend.draw([picture_job([0], **settings)]))
    return server.requests[-1], *server.seen[-1]


def test_every_name_and_argument_of_the_stock_wrappers_is_known(connect):
    from lmms_eval.models import MODEL_ALIASES, get_model

    names = {"openai", "async_openai"}
    assert names.union(*(MODEL_ALIASES[name] for name in names)) == HARNESS_MODELS
    for wrapper in (get_model("openai"), get_model("openai", True), get_model("async_openai")):
        defaults = {
            name: 1 if parameter.default is None else parameter.default
            for name, parameter in inspect.signature(wrapper.__init__).parameters.items()
            if parameter.default is not parameter.empty
            and name not in ("base_url", "model", "mcp_server_path")
        }
        assert connect(**defaults).identity()["model"] == "mock"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"mcp_server_path": "tools.py"}, "cannot honour mcp_server_path"),
        ({"temperature": 0.7}, "cannot honour temperature.*gen_kwargs"),
        ({"model": None}, "needs model="),
        ({"num_concurrent": 0}, "num_concurrent must be a number, 1 or more"),
        ({"timeout": "soon"}, "timeout must be a number"),
        ({"revision": 1.1}, "write v1.10"),
        ({"base_url": "127.0.0.1:8000/v1"}, "must look like http://"),
        ({"azure_openai": True}, "needs AZURE_OPENAI_API_BASE"),
    ],
)
def test_bad_arguments_are_refused_by_name(connect, args, message):
    with pytest.raises(EttcError, match=message):
        connect(**args)


def test_unknown_gen_kwargs_are_refused(connect):
    with pytest.raises(EttcError, match="cannot apply no_repeat_ngram_size"):
        connect().settings_used(Settings(extra={"no_repeat_ngram_size": 3}))


@pytest.mark.parametrize(
    "spell",
    ["{}/".format, '"{}"'.format, "{}/chat/completions".format, lambda url: quote(url, safe="")],
)
def test_an_address_as_users_type_it(server, connect, spell):
    backend = connect(base_url=spell(server.url))
    assert backend.identity() == connect().identity()
    assert first_request(backend, server)[1] == "/v1/chat/completions"


@pytest.mark.parametrize("name", ["OPENAI_API_BASE", "OPENAI_BASE_URL"])
def test_address_and_key_come_from_the_members_own_environment(server, monkeypatch, name):
    monkeypatch.setenv("OPENAI_API_KEY", "another-members")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url + "/other")
    env = {name: server.url + "?team=7", "OPENAI_API_KEY": "own"}
    backend = ServerBackend({"model_version": "m", "httpx_trust_env": False}, env)
    _, path, headers = first_request(backend, server)
    assert (path, headers["Authorization"]) == ("/v1/chat/completions?team=7", "Bearer own")


def test_azure(server, connect):
    env = {
        "AZURE_OPENAI_API_BASE": server.url.removesuffix("/v1"),
        "AZURE_OPENAI_API_KEY": "own",
        "AZURE_OPENAI_API_VERSION": "2025",
    }
    _, path, headers = first_request(connect(env, azure_openai=True), server)
    assert path == "/openai/deployments/mock/chat/completions?api-version=2025"
    assert headers["api-key"] == "own"


def test_system_prompt_thinking_and_extras_reach_the_server(server, connect, tmp_path):
    file = tmp_path / "system.txt"
    file.write_text("Be brief.\r\n", encoding="utf-8-sig")
    backend = connect(system_prompt=str(file), enable_thinking_kwarg="False")
    assert (
        backend.identity() == connect(system_prompt="Be brief.", enable_thinking_kwarg=0).identity()
    )
    body, _, _ = first_request(backend, server, top_k=0, extra={"min_p": 0.1})
    assert body["messages"][0] == {"role": "system", "content": "Be brief."}
    assert body["chat_template_kwargs"] == {"enable_thinking": False}
    assert (body["top_k"], body["min_p"]) == (-1, 0.1)


def test_servers_differ_by_address_unless_a_revision_names_their_weights(server, connect):
    moved = server.url + "/moved"
    assert not connect().pinned
    assert connect().identity() != connect(base_url=moved).identity()
    assert connect(revision=3).pinned
    assert connect(revision=3).identity() == connect(revision=3, base_url=moved).identity()
    assert connect(revision=3).identity() != connect(revision=4).identity()


def test_identity_holds_what_changes_samples_and_nothing_else(connect):
    plain = connect().identity()
    assert connect(api_key="v1", num_concurrent=2, timeout=9, max_n=1, fps=2).identity() == plain
    for args in (
        {"model": "other"},
        {"system_prompt": "Hi"},
        {"enable_thinking_kwarg": False},
        {"max_size_in_mb": 1},
    ):
        assert connect(**args).identity() != plain
