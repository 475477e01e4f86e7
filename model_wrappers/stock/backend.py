"""The back end: checks a harness entry, builds its wrapper, draws from it and frees it."""

import difflib
import os
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from lmms_eval.models import MODEL_REGISTRY_V2

from ettc_lmms.errors import EttcError
from ettc_lmms.sampling.jobs import Drawn, Job
from ettc_lmms.sampling.secrets import Secrets
from ettc_lmms.sampling.settings import Settings

from ..engine import Pictures
from ..engine.memory import release_memory
from . import fast
from .identity import describe
from .requests import Doc
from .surroundings import alone, discreet, environment, own_device


class StockBackend:
    """A harness wrapper, given by the fields of a `--config` entry.

    Args:
        model: The wrapper's name, as for `--model`.
        model_args: Its arguments, parsed. `batch_size` and `device` here win over the others.
        force_simple: Prefer the simple wrapper of that name to the chat one.
        batch_size: Requests in one batch, where the wrapper gets one request a sample.
        device: As for `--device`.
        env: Environment variables, in force only while this member is checked and drawn.
    """

    def __init__(
        self,
        model: str,
        model_args: Mapping[str, Any],
        *,
        force_simple: bool = False,
        batch_size: int | str | None = None,
        device: str | None = None,
        env: Mapping[str, str] = {},
    ) -> None:
        self._name = model
        self._arguments = {"batch_size": batch_size or 1, "device": device, **model_args}
        self._env = {name: str(value) for name, value in env.items()}
        self._pictures = Pictures()
        self._secrets = Secrets.among(model_args, self._env, os.environ)
        with environment(self._env), self._explained("cannot be used"):
            self._wrapper = _import(model, force_simple)
            self._identity = describe(self._wrapper, model_args, self._env, self._secrets)

    @property
    def pinned(self) -> bool:
        """Whether the weights can be seen, or the entry vouches for them with `revision=`."""
        return bool(self._identity["weights"] or self._arguments.get("revision"))

    def identity(self) -> Mapping[str, Any]:
        """Return the wrapper, its weights and the arguments that can change a sample."""
        return self._identity

    def settings_used(self, settings: Settings) -> Mapping[str, Any]:
        """Return the `gen_kwargs` that the wrapper is given."""
        return settings.gen_kwargs()

    def draw(self, jobs: Iterable[Job]) -> Generator[Drawn, None, None]:
        """Build the wrapper, yield each wanted sample, and free it."""
        with environment(self._env), alone(), discreet(self._wrapper, self._secrets):
            with self._explained("could not be loaded"):
                lm = self._build()
            try:
                with self._explained("failed"):
                    yield from self._sample(lm, map(Doc, jobs))
            finally:
                _free(lm)

    def _sample(self, lm: Any, docs: Iterator[Doc]) -> Iterator[Drawn]:
        """Draw from the built wrapper. A subclass may choose another path."""
        return fast.draw(self._name, lm, docs, self._pictures)

    def _build(self) -> Any:
        """Load the wrapper. A subclass may build it another way."""
        arguments = {**self._arguments, "device": own_device(self._arguments["device"])}
        if arguments["device"] is None:
            del arguments["device"]
        return self._wrapper(**arguments)

    @contextmanager
    def _explained(self, what: str) -> Iterator[None]:
        """Turn any fault into one message, without a key or a traceback that could show one."""
        try:
            yield
        except Exception as error:
            cause = error if isinstance(error, EttcError) else f"{type(error).__name__}: {error}"
            told = [f"the {self._name} model {what}: {cause}", *getattr(error, "__notes__", ())]
            raise EttcError(self._secrets.hide(", ".join(told))) from None


def _import(name: str, force_simple: bool) -> type:
    known = MODEL_REGISTRY_V2.list_model_names()
    if name not in known:
        close = difflib.get_close_matches(name, known)
        hint = f"did you mean {' or '.join(close)}?" if close else "`lmms-eval models` lists them"
        raise EttcError(f"lmms-eval has no model of that name; {hint}")
    try:
        wrapper: type = MODEL_REGISTRY_V2.get_model_class(name, force_simple)
    except ModuleNotFoundError as error:
        raise EttcError(f"it needs the module {error.name}, which is not installed") from None
    return wrapper


def _free(lm: Any) -> None:
    """Stop the wrapper's engines, which the harness leaves running, and drop its models."""
    for held in list(vars(lm).values()):
        if callable(getattr(type(held), "shutdown", None)):
            held.shutdown()
    lm.clean()
    release_memory()
