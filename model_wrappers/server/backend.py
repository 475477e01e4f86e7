"""The back end: keeps a bounded number of requests in flight, and tops up what they lack."""

import atexit
import math
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from anyio.from_thread import BlockingPortal, start_blocking_portal

from ettc_lmms.sampling.jobs import Drawn, Job, Sample
from ettc_lmms.sampling.settings import Settings

from ..messages import Messages, chat_messages, consecutive
from .arguments import Arguments
from .dialect import Dialect
from .endpoint import Endpoint
from .session import Session


class _Request(NamedTuple):
    job: Job
    messages: Messages
    numbers: range


class ServerBackend:
    """Draws samples from an OpenAI-compatible server.

    Args:
        model_args: As for the harness's `openai` or `async_openai`.
        env: The environment that the address and the key are read from.
    """

    def __init__(self, model_args: Mapping[str, Any], env: Mapping[str, str]) -> None:
        self._arguments = arguments = Arguments.parse(model_args)
        self._endpoint = Endpoint(model_args, env)
        self._dialect = Dialect(arguments.model, arguments.max_n, arguments.enable_thinking)
        self._reached = False

    @property
    def pinned(self) -> bool:
        """Whether the user has named the weights with `revision`."""
        return self._arguments.revision is not None

    def identity(self) -> Mapping[str, Any]:
        """Tell servers apart by address, unless a revision says which weights they serve."""
        arguments = self._arguments
        values = {
            "backend": "server",
            "model": arguments.model,
            "revision": arguments.revision,
            "address": None if self.pinned else self._endpoint.address,
            "system_prompt": arguments.system_prompt or None,
            "enable_thinking": arguments.enable_thinking,
            "max_size_in_mb": arguments.max_size_in_mb,
        }
        return {name: value for name, value in values.items() if value not in (None, math.inf)}

    def settings_used(self, settings: Settings) -> Mapping[str, Any]:
        """Return the `gen_kwargs` in force, with None for each that the server has refused."""
        return self._dialect.applied(settings)

    def check(self) -> None:
        """Fail within seconds if the address, the key or the model's name is wrong."""
        with self._connect() as (portal, session):
            portal.call(session.probe)
        self._reached = True

    def draw(self, jobs: Iterable[Job]) -> Generator[Drawn, None, None]:
        """Yield samples as replies arrive. After a failure, those in flight still come first."""
        waiting: deque[_Request] = deque()
        requests = self._requests(iter(jobs), waiting)
        flying: dict[Future[dict[int, Sample]], _Request] = {}
        failure: Exception | None = None
        with self._connect() as (portal, session):
            while True:
                # The first request goes alone, to learn what the server accepts.
                room = self._arguments.num_concurrent if self._dialect.answered else 1
                try:
                    while not failure and len(flying) < room and (request := next(requests)):
                        flying[portal.start_task_soon(session.ask, *request)] = request
                except Exception as error:
                    failure = error
                if not flying:
                    break
                if failure:
                    portal.call(session.stop)
                for future in wait(flying, return_when=FIRST_COMPLETED).done:
                    request = flying.pop(future)
                    try:
                        samples = future.result()
                    except Exception as error:
                        failure = failure or error
                        continue
                    missing = consecutive(n for n in request.numbers if n not in samples)
                    waiting.extendleft(request._replace(numbers=run) for run in missing)
                    yield from (Drawn(request.job, *item) for item in samples.items())
        if failure:
            raise failure

    def _requests(self, jobs: Iterator[Job], waiting: deque[_Request]) -> Iterator[_Request | None]:
        """Yield the next request, or None while there is none. Top-ups go before new jobs."""
        while True:
            if waiting:
                request, n = waiting.popleft(), self._dialect.max_n
                if rest := request.numbers[n:]:
                    waiting.appendleft(request._replace(numbers=rest))
                yield request._replace(numbers=request.numbers[:n])
            elif job := next(jobs, None):
                prompt = replace(
                    job.prompt, system=self._arguments.system_prompt or job.prompt.system
                )
                messages = chat_messages(prompt, job.label, self._arguments.max_size_in_mb * 2**20)
                waiting.extend(_Request(job, messages, run) for run in consecutive(job.numbers))
            else:
                yield None

    @contextmanager
    def _connect(self) -> Iterator[tuple[BlockingPortal, Session]]:
        """Run a session on a thread of its own. Leaving early cancels its requests."""
        session = Session(self._arguments, self._endpoint, self._dialect, self._reached)
        with ExitStack() as stack:
            stack.enter_context(self._endpoint.hidden_from_logs())
            portal = stack.enter_context(start_blocking_portal())
            stack.callback(portal.call, portal.stop, True)
            stack.callback(portal.call, session.close)
            # A generator left open is closed after the thread has died, and would wait for it.
            stack.callback(atexit.unregister, atexit.register(stack.close))
            yield portal, session
