"""What one server accepts, learned from its refusals, and the request fields that follow."""

import json
import re
from collections.abc import Mapping
from typing import Any

from loguru import logger

from ettc_lmms.errors import EttcError
from ettc_lmms.sampling.settings import Settings

_EXTRAS = (
    "chat_template_kwargs", "frequency_penalty", "logit_bias", "min_p", "presence_penalty",
    "reasoning_effort",
)  # fmt: skip
_OFF = {
    "top_k": -1,
    "top_p": 1.0,
    "min_p": 0.0,
    "presence_penalty": 0.0,
    "frequency_penalty": 0.0,
    "repetition_penalty": 1.0,
}
"""Sent even when off, since a server fills a gap with its own or the checkpoint's default."""

_LLAMA_CPP = ("samplers", "repeat_penalty")
_LLAMA_CPP_ORDER = ["penalties", "temperature", "top_k", "top_p", "min_p"]
"""The order of transformers and vLLM. Left alone, llama-server applies the temperature last."""

_TRANSFORMERS_REFUSAL = "Unexpected fields in the request"
_TRANSFORMERS_LACKS = (
    *_LLAMA_CPP, "stop", "presence_penalty", "frequency_penalty", "reasoning_effort",
)  # fmt: skip
"""`transformers serve` refuses, ignores or misreads these; `stop` fails with a processor."""

_UNSUPPORTED = re.compile(
    r"unsupported|unknown|unrecogni[sz]ed|unexpected|extra|deprecated|cannot both|only (1|the def)"
    r"|(not|n't) (yet |currently )?(support|permit|allow|enabled|available|accept)",
    re.IGNORECASE,
)
_ABOUT_N = re.compile(r"n_cmpl|candidate|completion choice", re.IGNORECASE)


class Dialect:
    """Builds requests for one server.

    Attributes:
        max_n: The most samples to ask for in one request.
        answered: Whether any request has succeeded.
    """

    def __init__(self, name: str, max_n: int, enable_thinking: bool | None) -> None:
        self.max_n = max_n
        self.answered = False
        self._name = name
        self._enable_thinking = enable_thinking
        self._most_choices = 1
        self._limit_field = "max_tokens"
        self._transformers = False
        self._accepted: set[str] = set()
        self._dropped: set[str] = set()

    def fields(self, settings: Settings, seed: int, n: int) -> dict[str, Any]:
        """Return a request's body, less its model and messages."""
        fields = {
            **_OFF,
            **self._extras(settings),
            "temperature": settings.temperature,
            "top_k": settings.top_k or _OFF["top_k"],
            "top_p": settings.top_p,
            "repetition_penalty": settings.repetition_penalty,
            "repeat_penalty": settings.repetition_penalty,
            "samplers": _LLAMA_CPP_ORDER,
            "stop": list(settings.until) or None,
            "seed": seed,
            "n": n if n > 1 else None,  # some servers refuse even n=1
            self._limit_field: settings.max_new_tokens,
        }
        fields = {k: v for k, v in fields.items() if v is not None and k not in self._dropped}
        if self._transformers:
            config = {
                "do_sample": settings.temperature > 0,
                "top_k": max(fields.pop("top_k", 0), 0),
                "min_p": fields.pop("min_p", 0) or None,
                "repetition_penalty": fields.pop("repetition_penalty", 1.0),
            }
            fields["generation_config"] = json.dumps(config)
        return fields

    def applied(self, settings: Settings) -> dict[str, Any]:
        """Return the `gen_kwargs` in force, with None for each that the server did not take."""
        lost = set(self._dropped)
        if "repeat_penalty" not in lost or settings.repetition_penalty == 1:
            lost.discard("repetition_penalty")
        used = settings.gen_kwargs() | self._extras(settings)
        return used | dict.fromkeys(sorted(lost & {*used, "seed"}))

    def accept(self, fields: Mapping[str, Any], settings: Settings, choices: int) -> None:
        """Note a request that succeeded. Too few choices show that `n` is capped or ignored."""
        if not self.answered and (
            lost := [name for name, value in self.applied(settings).items() if value is None]
        ):
            logger.warning(f"{self._name} does not take {', '.join(lost)}: its own values apply")
        self.answered = True
        self._accepted.update(fields)
        if self._most_choices <= choices < fields.get("n", 1):
            self.max_n = choices
        self._most_choices = max(self._most_choices, choices)

    def adapt(self, fields: Mapping[str, Any], status: int, message: str) -> bool:
        """Learn from an error. Return whether the next request will differ for it."""
        n = fields.get("n", 1)
        about_n = n > 1 and (_names(message, "n") or _ABOUT_N.search(message))
        refusal = status in (400, 422)
        if refusal and self._adapt_fields(fields, message):
            return True
        if about_n and (refusal or status in (500, 501)):
            self.max_n = min(self.max_n, n // 2)
            return True
        if refusal and n > self._most_choices:  # an unclear refusal: is it of `n`?
            self.max_n = self._most_choices
            return True
        return False

    def _adapt_fields(self, fields: Mapping[str, Any], message: str) -> bool:
        # What was accepted once stays, or a run would mix samples of different settings.
        named = [name for name in fields if name not in self._accepted and _names(message, name)]
        if _TRANSFORMERS_REFUSAL in message and "top_k" in named:
            self._transformers = True
            self._dropped.update(_TRANSFORMERS_LACKS)
            return True
        unsupported = bool(_UNSUPPORTED.search(message))
        if "max_tokens" in named and unsupported:
            self._limit_field = "max_completion_tokens"
            return True
        # A bad value is the user's to mend. Stop strings are also applied to each reply.
        needless = {"stop", *_LLAMA_CPP, *(k for k in _OFF if fields.get(k) == _OFF[k])}
        optional = {"seed", *_OFF, *_EXTRAS} if unsupported else set()
        drop = {name for name in named if name in needless | optional}
        if unsupported and named == ["temperature"]:
            drop = {"temperature"}
        self._dropped |= drop
        return bool(drop)

    def _extras(self, settings: Settings) -> dict[str, Any]:
        if unknown := sorted(settings.extra.keys() - _EXTRAS):
            raise EttcError(
                f"a server member cannot apply {', '.join(unknown)} in gen_kwargs; beside the "
                f"usual settings it takes {', '.join(_EXTRAS)}"
            )
        extras = {name: value for name, value in settings.extra.items() if value is not None}
        if self._enable_thinking is not None:
            given = extras.get("chat_template_kwargs", {})
            extras["chat_template_kwargs"] = {"enable_thinking": self._enable_thinking, **given}
        return extras


def _names(message: str, field: str) -> bool:
    """Whether a message names a field, other than in an echo of the request's body."""
    message = re.sub(r"""\[['"]penalties['"],[^]]*]""", "[]", message)
    return bool(re.search(rf"""(?<![\w\\]){field}(?!\w|['"]: [-\d\[{{])""", message))
