"""A server's address and key. Only this file holds them, and it hides them from all text."""

import base64
import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus, unquote, urlsplit

import openai

from ettc_lmms.errors import EttcError
from ettc_lmms.sampling.secrets import TOKEN_LENGTH, Secrets, disguised

from .arguments import is_true

_OPENAI = "https://api.openai.com/v1"
_MARK = "***"


class Endpoint:
    """Where requests go.

    Attributes:
        address: The URL without credentials or query, safe to show and to store.
        hide: Blanks every secret in a message.
        scrub: Blanks secrets in a model's text, where a stand-in key must stay.
    """

    def __init__(self, model_args: Mapping[str, Any], env: Mapping[str, str]) -> None:
        self._env = env = dict(env)
        self._azure = is_true(model_args.get("azure_openai"))
        self._trust_env = is_true(model_args.get("httpx_trust_env", True))
        url, self._key = _azure_login(env) if self._azure else _login(model_args, env)
        if not re.fullmatch(r"[ -~]*", self._key):
            raise EttcError("the server's key holds a line break or a character outside ASCII")
        try:
            parts = urlsplit(url if "://" in url else unquote(url))
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        # An @ after the host is left by a password with a bare / or # in it.
        if not valid or "@" in parts.path + parts.fragment or re.search(r"\s", url):
            raise EttcError("the server's address must look like http://HOST:PORT/v1")
        login, _, host = parts.netloc.rpartition("@")
        path = unquote(parts.path).rstrip("/").removesuffix("/chat/completions")
        self._url = f"{parts.scheme}://{parts.netloc}{path}"
        self._query = dict(parse_qsl(parts.query))
        tokens = [part for part in path.split("/") if len(part) >= TOKEN_LENGTH]
        secrets = {self._key, unquote(parts.password or login), *self._query.values(), *tokens}
        secrets |= {spell(secret) for secret in secrets for spell in (quote, quote_plus)}
        if login:
            pair = unquote(login if ":" in login else f"{login}:")
            secrets |= {login, base64.b64encode(pair.encode()).decode()}
        self.hide = Secrets(secrets, _MARK).hide
        self.scrub = Secrets(filter(_is_no_word, secrets), _MARK).hide
        self.address = f"{parts.scheme}://{host.lower()}{self.scrub(disguised(path))}"

    def client(self) -> openai.AsyncOpenAI:
        """Return a client that never retries, and times out only in connecting."""
        options: dict[str, Any] = {
            "api_key": self._key or "EMPTY",  # the client wants one, a local server does not
            "organization": self._env.get("OPENAI_ORG_ID"),
            "project": self._env.get("OPENAI_PROJECT_ID"),
            "default_query": self._query,
            "max_retries": 0,
            "timeout": openai.Timeout(None, connect=10),
            "http_client": openai.DefaultAsyncHttpxClient(trust_env=self._trust_env),
        }
        if self._azure:
            version = self._env["AZURE_OPENAI_API_VERSION"]
            return openai.AsyncAzureOpenAI(azure_endpoint=self._url, api_version=version, **options)
        return openai.AsyncOpenAI(base_url=self._url, **options)

    @contextmanager
    def hidden_from_logs(self) -> Iterator[None]:
        """Filter the HTTP libraries' loggers, which print whole URLs and replies' headers."""

        def hide(record: logging.LogRecord) -> bool:
            record.msg, record.args, record.exc_info = self.hide(record.getMessage()), (), None
            return True

        with ExitStack() as stack:
            for name in list(logging.root.manager.loggerDict):
                if name.startswith(("httpx", "httpcore", "openai")):
                    logging.getLogger(name).addFilter(hide)
                    stack.callback(logging.getLogger(name).removeFilter, hide)
            yield


def _is_no_word(secret: str) -> bool:
    """Whether a model would not write it by chance, as it might "none" or "1234"."""
    return len(secret) >= (TOKEN_LENGTH if secret.isalpha() or secret.isdigit() else 8)


def _login(model_args: Mapping[str, Any], env: Mapping[str, str]) -> tuple[str, str]:
    url = model_args.get("base_url") or env.get("OPENAI_API_BASE") or env.get("OPENAI_BASE_URL")
    key = model_args.get("api_key") or env.get("OPENAI_API_KEY", "")
    if not url and not key:
        raise EttcError(
            "a server member needs base_url (or OPENAI_API_BASE), "
            "or for OpenAI's own API a key in OPENAI_API_KEY"
        )
    return _tidy(url or _OPENAI), _tidy(key)


def _azure_login(env: Mapping[str, str]) -> tuple[str, str]:
    names = [f"AZURE_OPENAI_API_{name}" for name in ("BASE", "KEY", "VERSION")]
    if missing := [name for name in names if not env.get(name)]:
        raise EttcError(f"azure_openai=True needs {' and '.join(missing)} in the environment")
    return _tidy(env[names[0]]), _tidy(env[names[1]])


def _tidy(value: Any) -> str:
    """Drop what pasting leaves around a value; the harness's parser keeps quotes."""
    return str(value).strip().strip("\"'")
