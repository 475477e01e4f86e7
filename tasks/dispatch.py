"""Our tasks' requests on a stock `--model`, which knows nothing of sheets."""

from collections.abc import Sequence
from copy import copy
from itertools import groupby
from typing import Any

from ettc_lmms.errors import EttcError, blaming
from ettc_lmms.sampling import stock, variety
from ettc_lmms.sampling.names import member_name
from ettc_lmms.sampling.settings import Settings
from ettc_lmms.sampling.sheet import SHEET, Entry, Sheet, is_padding

from . import flags

FIRST_QUESTIONS = 2 * variety.QUESTIONS
"""Asked in a call of their own, so that a dead or greedy model is found early."""


class Dispatcher:
    """Stands where the harness's response cache would, since every request passes through there.

    Our requests never meet that cache, which would answer all repeats with one response.
    """

    def __init__(self, lm: Any, call: flags.Call, cache: Any) -> None:
        model = call["model"] if isinstance(call.get("model"), str) else type(lm).__name__
        model_args = flags.pairs(call, "model_args")
        # Any part of an address may be a key.
        shown = {name: value for name, value in model_args.items() if "://" not in str(value)}
        identity = {"backend": model, "arguments": flags.secrets(call).public(shown)}
        self._about = {"identity": identity, "seed": call.get("torch_random_seed")}
        self._name, self._cache = member_name(model_args, model), cache
        self._variety = variety.Variety()

    def execute(self, lm: Any, kind: str, requests: Sequence[Any]) -> list[Any]:
        """Answer all requests of one kind."""
        ours = [request for request in requests if SHEET in request.metadata]
        others = [request for request in requests if SHEET not in request.metadata]
        if ours:
            first = FIRST_QUESTIONS * ours[0].repeats
            with blaming(f"model {self._name}"):
                self._draw(lm, ours[:first])
                self._draw(lm, ours[first:])
        if others:
            answers = (
                self._cache.execute(lm, kind, others) if self._cache else getattr(lm, kind)(others)
            )
        remaining = iter(answers if others else ())
        return ["" if SHEET in request.metadata else next(remaining) for request in requests]

    def _draw(self, lm: Any, requests: Sequence[Any]) -> None:
        filled: dict[Sheet, Entry] = {}
        for gen_kwargs, group in groupby(requests, key=lambda request: request.args[2]):
            settings, alike = Settings.parse(gen_kwargs), list(group)
            with stock.overriding(lm, settings):
                samples = stock.ask(lm, [_shaped(request, lm) for request in alike], settings)
            if not any(sample and sample.text for sample in samples):
                raise EttcError(f"all {len(alike)} requests failed or gave no text: see its log")
            blank = {**self._about, "settings": gen_kwargs}
            for request, sample in zip(alike, samples, strict=True):
                if not is_padding(request):
                    sheet = request.metadata[SHEET]
                    filled[sheet] = sheet.entries.setdefault(self._name, Entry([], blank))
                    filled[sheet].samples.extend([sample] if sample else [])
        for sheet, entry in filled.items():
            self._variety.see(entry.samples, sheet.longest_option)


def _shaped(request: Any, lm: Any) -> Any:
    """Chat and simple models take a request's arguments in different orders."""
    if not lm.is_simple:
        return request
    context, doc_to_messages, gen_kwargs, *where = request.args
    shaped = copy(request)
    shaped.arguments = (context, gen_kwargs, doc_to_messages.__self__.doc_to_visual, *where)
    return shaped
