"""Requests to one server, each tried until it succeeds or cannot."""

import asyncio
import random
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import openai
from loguru import logger

from ettc_lmms.errors import EttcError
from ettc_lmms.sampling.jobs import Job, Sample

from ..messages import Messages
from .arguments import Arguments
from .dialect import Dialect
from .endpoint import Endpoint
from .replies import asked_wait, error_text, read_reply

PROBE_TIMEOUT_S = 15.0
LONGEST_BACKOFF_S = 15.0
LONGEST_ASKED_WAIT_S = 3600.0
_BUSY = (408, 409, 425, 429)
_NO_RESPONSE = 0
_JITTER = random.Random()  # the harness seeds the global one alike on every rank
_HINTS = {
    _NO_RESPONSE: "Is it running, and is base_url right?",
    200: "That is no chat completion; is base_url right?",
    401: "Check api_key or OPENAI_API_KEY.",
    403: "Check api_key or OPENAI_API_KEY.",
    404: "Check the model's name, and base_url, which usually ends in /v1.",
}


class Response(NamedTuple):
    """What came of one attempt. `body` may hold secrets."""

    status: int
    body: str
    wait: float = 0.0

    def __repr__(self) -> str:
        return f"Response({self.status})"

    @property
    def transient(self) -> bool:
        """Whether a server that is there asks for patience."""
        out_of_credit = "insufficient_quota" in self.body
        return (self.status in _BUSY and not out_of_credit) or self.status >= 500


class Session:
    """One client and its retries. All coroutines run on one event loop."""

    def __init__(
        self, arguments: Arguments, endpoint: Endpoint, dialect: Dialect, reached: bool
    ) -> None:
        self._arguments, self._endpoint, self._dialect = arguments, endpoint, dialect
        self._reached = reached
        self._client = endpoint.client()
        self._deadlines: set[asyncio.Timeout] = set()
        self._stopped = asyncio.Event()
        self._resume_at = self._succeeded_at = self._warned_at = float("-inf")

    async def probe(self) -> None:
        """Ask for one token: no list of models shows that address, key and name all work."""
        with suppress(TimeoutError):  # connected, so busy or still loading
            async with asyncio.timeout(PROBE_TIMEOUT_S):
                response = await self._post([{"role": "user", "content": "Hi"}], {"max_tokens": 1})
            about_limit = response.status in (400, 422) and "tokens" in response.body
            if not (response.transient or about_limit or '"choices"' in response.body):
                raise EttcError(self._describe(response))

    async def ask(self, job: Job, messages: Messages, numbers: range) -> dict[int, Sample]:
        """Return some of the wanted samples by number: at least one, unless told to stop."""
        attempts, failing_since = 0, float("inf")
        while not self._stopped.is_set():
            if (pause := self._resume_at - time.monotonic()) > 0:
                await self._sleep(pause)
                continue
            n = min(len(numbers), self._dialect.max_n)
            fields = self._dialect.fields(job.settings, job.seed + numbers.start, n)
            response = await self._post(messages, fields)
            if response.status == 200:
                reply = read_reply(response.body, n, job.settings.until)
                if reply.samples:
                    self._dialect.accept(fields, job.settings, reply.choices)
                    self._note_progress()
                    return {
                        numbers[place]: sample._replace(text=self._endpoint.scrub(sample.text))
                        for place, sample in reply.samples.items()
                    }
            elif self._dialect.adapt(fields, response.status, error_text(response.body)):
                continue
            if self._stopped.is_set():
                break
            attempts += 1
            failing_since = min(failing_since, time.monotonic())
            if response.status == 429:  # waiting one's turn is no failure while others get theirs
                failing_since = max(failing_since, self._succeeded_at)
            await self._back_off(job, response, attempts, time.monotonic() - failing_since)
        return {}

    async def stop(self) -> None:
        """Let requests in flight finish, and start no other."""
        self._stopped.set()

    async def close(self) -> None:
        """Drop the connections, which tells the server to stop generating."""
        self._stopped.set()
        await self._client.close()

    async def _post(self, messages: Any, fields: Mapping[str, Any]) -> Response:
        """Make one attempt. The client's exceptions hold the URL and the key, so they end here."""
        deadline = asyncio.timeout(self._arguments.timeout)
        try:
            async with deadline:
                self._deadlines.add(deadline)
                raw = await self._client.chat.completions.with_raw_response.create(
                    model=self._arguments.model, messages=messages, extra_body=fields
                )
        except TimeoutError:
            return Response(_NO_RESPONSE, f"no reply for {self._arguments.timeout:g} s")
        except openai.APIStatusError as error:
            return Response(
                error.status_code, error.response.text, asked_wait(error.response.headers)
            )
        except openai.APIConnectionError as error:
            return Response(_NO_RESPONSE, f"{error} {error.__cause__ or ''}")
        finally:
            self._deadlines.discard(deadline)
        return Response(raw.status_code, raw.text)

    def _note_progress(self) -> None:
        """Restart all timeouts: a slow server works through a queue, and a retry would go last."""
        self._succeeded_at = time.monotonic()
        for deadline in self._deadlines:
            if not deadline.expired():
                deadline.reschedule(asyncio.get_running_loop().time() + self._arguments.timeout)

    async def _back_off(self, job: Job, response: Response, attempts: int, waited: float) -> None:
        """Wait before the next attempt, or give up."""
        arguments, now = self._arguments, time.monotonic()
        # From a server that has worked, silence, nonsense or a proxy's 404 is an outage.
        unclear = response.status in (_NO_RESPONSE, 200, 404)
        patient = response.transient or (unclear and (self._reached or self._dialect.answered))
        if response.wait > LONGEST_ASKED_WAIT_S:
            cause = f"it asks for a wait of {response.wait:.0f} s"
        elif not patient and (attempts > 1 or not unclear):
            cause = "another attempt would not help"
        elif attempts >= arguments.max_retries and waited >= arguments.retry_for_s:
            cause = f"{attempts} attempts in {waited:.0f} s failed"
        else:
            if patient and now - self._warned_at > 60:
                self._warned_at = now
                logger.warning(f"{self._describe(response)} Trying again.")
            self._resume_at = max(self._resume_at, now + response.wait)
            backoff = min(arguments.retry_backoff_s * 2 ** min(attempts - 1, 16), LONGEST_BACKOFF_S)
            await self._sleep(max(backoff, arguments.retry_backoff_s) * _JITTER.uniform(0.75, 1.25))
            return
        raise EttcError(f"{self._describe(response)} Gave up on {job.label}: {cause}.")

    async def _sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopped.wait(), seconds)

    def _describe(self, response: Response) -> str:
        words = " ".join(self._endpoint.hide(error_text(response.body)).split())[:500].rstrip(".")
        did = f"answered {response.status}" if response.status else "did not answer"
        hint = _HINTS.get(response.status, "")
        return f"{self._arguments.model} at {self._endpoint.address} {did}: {words}. {hint}".strip()
