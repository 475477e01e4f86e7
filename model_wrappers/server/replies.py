"""What a server sends back: samples, errors and waits."""

import json
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from ettc_lmms.sampling.jobs import Sample

_FAILED = ("abort", "aborted", "cancelled", "error", "insufficient_system_resource", "tool_calls")
_MAY_BE_EMPTY = ("length", "content_filter")


class Reply(NamedTuple):
    """The sound samples of a response by their place in the request, and its count of choices."""

    samples: dict[int, Sample]
    choices: int


def read_reply(body: str, asked: int, until: Sequence[str]) -> Reply:
    """Read a chat completion. A malformed one, or a failed choice, gives no sample."""
    try:
        reply = json.loads(body)
        choices = list(reply["choices"])[:asked]
        places = [choice.get("index") for choice in choices]
        tokens = (reply.get("usage") or {}).get("completion_tokens")
    except (AttributeError, KeyError, TypeError, ValueError):
        return Reply({}, 0)
    if len({place for place in places if type(place) is int and 0 <= place < asked}) < len(places):
        places = list(range(len(places)))
    # For several choices, some servers count them all and some only one.
    known = tokens if len(reply["choices"]) == 1 and type(tokens) is int and tokens > 0 else None
    samples = {place: _sample(c, known, until) for place, c in zip(places, choices, strict=True)}
    return Reply({place: sample for place, sample in samples.items() if sample}, len(choices))


def _sample(choice: Mapping[str, Any], tokens: int | None, until: Sequence[str]) -> Sample | None:
    message, finish = choice.get("message"), choice.get("finish_reason")
    if not isinstance(message, dict) or finish in _FAILED or choice.get("error"):
        return None
    content = _text(message.get("refusal") or message.get("content"))
    reasoning = _text(message.get("reasoning") or message.get("reasoning_content"))
    if not (content or reasoning or finish in _MAY_BE_EMPTY or (content == "" and finish)):
        return None
    text = content or ""
    if reasoning:
        text = f"<think>{reasoning}" + (f"</think>{text}" if text or finish != "length" else "")
    if ends := [text.index(stop) for stop in until if stop in text]:
        return Sample(text[: min(ends)], None, False)
    return Sample(text, tokens, finish == "length" if finish else None)


def _text(content: Any) -> str | None:
    if isinstance(content, list):
        texts = [part.get("text") for part in content if isinstance(part, dict)]
        return "".join(text for text in texts if isinstance(text, str))
    return content if isinstance(content, str) else None


def error_text(body: str) -> str:
    """Return the words of an error's body, without JSON's escapes or an echo of the request."""
    try:
        return _words(json.loads(body))
    except ValueError:
        return body


def _words(value: Any) -> str:
    if isinstance(value, dict):
        value = [item for name, item in value.items() if name != "input"]
    if isinstance(value, list):
        return " ".join(filter(None, map(_words, value)))
    return value if isinstance(value, str) else ""


def asked_wait(headers: Mapping[str, str]) -> float:
    """Return the seconds that a response asks us to wait, or 0."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return 0.0
