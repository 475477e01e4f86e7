"""Sampling settings, checked once where they enter."""

import ast
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from ettc_lmms.errors import EttcError

SAMPLES = 16
"""Samples a member and question, unless `--repeats` says otherwise."""

_NUMBERS = {
    "temperature": float,
    "top_k": int,
    "top_p": float,
    "max_new_tokens": int,
    "repetition_penalty": float,
}
_ALIASES = {"max_tokens": "max_new_tokens", "stop": "until"}
_UNSET = (None, "None", "none", "null", "")
_WHEN_UNSET = {"temperature": 0.0, "top_k": 0, "top_p": 1.0, "repetition_penalty": 1.0}


@dataclass(frozen=True)
class Settings:
    """How one sample is drawn. The defaults are the paper's; a checkpoint's own never apply.

    Attributes:
        temperature: 0 means greedy.
        top_k: 0 means off.
        until: Strings that end a response, and are not part of it.
        extra: Other generation arguments. A back end passes them on or refuses them.
    """

    temperature: float = 0.8
    top_k: int = 50
    top_p: float = 0.95
    max_new_tokens: int = 1024
    repetition_penalty: float = 1.0
    until: tuple[str, ...] = ()
    extra: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, holds, wanted in (
            ("temperature", self.temperature >= 0, "0 or more"),
            ("top_p", 0 < self.top_p <= 1, "above 0 and at most 1"),
            ("max_new_tokens", self.max_new_tokens >= 1, "1 or more"),
            ("repetition_penalty", self.repetition_penalty > 0, "above 0"),
        ):
            if not holds:
                raise EttcError(f"{name} must be {wanted}, not {getattr(self, name)}")

    @classmethod
    def parse(cls, *layers: Mapping[str, Any]) -> "Settings":
        """Read the harness's `gen_kwargs`, whose command line gives `-1.0`, `"None"` and `"[]"`.

        Later layers override earlier ones.
        """
        extra = {_ALIASES.get(key, key): value for layer in layers for key, value in layer.items()}
        if "seed" in extra:
            raise EttcError("a seed in gen_kwargs would make all samples equal; use --seed")
        for name, remedy in (("num_beams", "beam search does not sample"), ("n", "use --repeats")):
            if extra.pop(name, 1) != 1:
                raise EttcError(f"{name} in gen_kwargs must be 1: {remedy}")
        values = {name: _number(name, extra.pop(name)) for name in _NUMBERS if name in extra}
        if "top_k" in values:
            values["top_k"] = max(values["top_k"], 0)
        if str(extra.pop("do_sample", True)).lower() in ("false", "0"):
            values["temperature"] = 0.0
        until = _stops(extra.pop("until", None))
        return cls(**values, until=until, extra=extra)

    @property
    def greedy(self) -> bool:
        """Whether every sample must come out the same."""
        return self.temperature == 0 or self.top_k == 1

    def require_variety(self, samples: int) -> None:
        """Refuse to draw several samples that cannot differ: their entropy would always be 0."""
        if samples > 1 and self.greedy:
            cause = "top_k=1" if self.temperature else "temperature=0 (or do_sample=false)"
            raise EttcError(f"{cause} cannot sample: all {samples} responses would be the same")

    def gen_kwargs(self) -> dict[str, Any]:
        """Spell every value out, as a fresh dict for a stock back end or a result file."""
        values = asdict(self)
        extra = values.pop("extra")
        return {**values, "until": list(self.until), "do_sample": self.temperature > 0, **extra}


def _stops(value: Any) -> tuple[str, ...]:
    """Read one stop string or a list, which a command line gives as text."""
    if isinstance(value, str) and re.fullmatch(r"""\[\s*(['"].*)?\]""", value, re.DOTALL):
        with suppress(SyntaxError, ValueError):
            value = ast.literal_eval(value)
    if value in _UNSET:
        return ()
    stops = value if isinstance(value, list | tuple) else [value]
    return tuple(str(stop) for stop in stops if stop not in (None, ""))


def _number(name: str, value: Any) -> Any:
    if value in _UNSET and name in _WHEN_UNSET:
        return _WHEN_UNSET[name]
    kind = _NUMBERS[name]
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number) or kind(number) != number:
        wanted = "a whole number" if kind is int else "a number"
        raise EttcError(f"{name} must be {wanted}, not {value!r}")
    return kind(number)
