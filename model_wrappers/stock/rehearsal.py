"""Running a wrapper on a question without generating, to learn what it does around `generate`."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import torch
from transformers import GenerationConfig, GenerationMixin, PreTrainedTokenizerBase

from ettc_lmms.sampling.settings import Settings

from .. import engine
from .blank import Blank
from .requests import Doc, pose, seed

_REPLACED = frozenset(
    {"do_sample", "temperature", "top_k", "top_p", "repetition_penalty", "max_new_tokens"}
    | {"max_length", "use_cache", "eos_token_id", "pad_token_id"}
)
"""The options of `generate` for which the engine has values of its own."""

_OPTIONS = frozenset(
    {*vars(GenerationConfig()), *inspect.signature(GenerationMixin.generate).parameters}
)
"""All of its options. Its other arguments are the model's inputs."""

_NEUTRAL = {"num_beams": 1, "num_return_sequences": 1, "return_dict_in_generate": False}
_STATEFUL = {"inputs_embeds", "past_key_values", "position_ids", "tokenizer"}
_BUILT_IN_RULES = (
    *("suppress_tokens", "begin_suppress_tokens", "bad_words_ids", "sequence_bias"),
    *("forced_bos_token_id", "forced_eos_token_id", "stop_strings"),
)
"""What a checkpoint can ask for that is no sampling setting, and that the engine would drop."""
_REPLY = [101, 102, 103]
"""The tokens that a rehearsed `generate` returns. Any would do."""


@dataclass(frozen=True)
class Script:
    """All that a wrapper does for one question.

    Attributes:
        inputs: What it gives to `model.generate`, less the options.
        eos: As `generate` takes it.
        decode: Its tokenizer's `decode`, with its options.
        finish: Its tidying of the decoded text.
    """

    model: Any
    inputs: dict[str, Any]
    eos: int | list[int] | None
    decode: Callable[[list[int]], str]
    finish: Callable[[str], str]


def generate_options(settings: Settings) -> dict[str, Any]:
    """Return the other `gen_kwargs`, such as `min_p`, that `generate` has and the engine lacks."""
    return {name: value for name, value in settings.extra.items() if name in _OPTIONS - _REPLACED}


def rehearse(lm: Any, doc: Doc) -> Script | str:
    """Return the wrapper's script for a question, or why the engine cannot stand in for it."""
    if options := generate_options(doc.job.settings):
        return f"is asked for {', '.join(options)}"
    calls: list[tuple[Any, dict[str, Any], str | None]] = []
    decoders: list[Callable[[list[int]], str]] = []
    real_decode = PreTrainedTokenizerBase.decode

    def generate(model: Any, inputs: Any = None, *more: Any, **arguments: Any) -> Any:
        given = {"input_ids": inputs} | {k: v for k, v in arguments.items() if v is not None}
        calls.append((model, given, "passes options by position" if more else _odd(model, given)))
        prompt = given["input_ids"]
        return torch.cat([prompt, prompt.new_tensor([_REPLY])], dim=1)

    def decode(tokenizer: Any, token_ids: Any, *args: Any, **options: Any) -> Any:
        tokens = token_ids.tolist() if isinstance(token_ids, torch.Tensor) else token_ids
        if not isinstance(tokens, list) or tokens not in (_REPLY, [_REPLY]):
            return real_decode(tokenizer, token_ids, *args, **options)
        decoders.append(lambda reply: real_decode(tokenizer, reply, *args, **options))
        return Blank() if tokens == _REPLY else [Blank()]

    requests = pose(lm, [doc], {**doc.job.settings.gen_kwargs(), "until": []})
    seed([doc.job.seed])
    with (
        patch.object(GenerationMixin, "generate", generate),
        patch.object(PreTrainedTokenizerBase, "decode", decode),
    ):
        try:
            (output,) = lm.generate_until(requests)
        except Exception:  # Either the blank was read, or a real request will meet the fault too.
            output = None
    if len(calls) != 1:
        return f"calls generate {len(calls)} times"
    ((model, given, oddity),) = calls
    reply = getattr(output, "text", output)
    if oddity or len(decoders) != 1 or not isinstance(reply, Blank) or reply.measured:
        return oddity or "reads or rewrites its replies"
    eos = given.get("eos_token_id", model.generation_config.eos_token_id)
    inputs = {name: value for name, value in given.items() if name not in _OPTIONS}
    return Script(model, inputs, eos, decoders[0], reply.finish)


def _odd(model: Any, given: dict[str, Any]) -> str | None:
    """Say what is not ordinary about a call to `generate`, if anything."""
    if not engine.supports(model) or "generate" in vars(model) or model.config.is_encoder_decoder:
        return "has a model with a generate of its own"
    if torch.is_autocast_enabled(model.device.type):
        return "generates under autocast"
    passed = (given.keys() & (_OPTIONS | _STATEFUL)) - _REPLACED
    names = [name for name in passed if name not in _NEUTRAL or given[name] != _NEUTRAL[name]]
    names += [name for name in _BUILT_IN_RULES if getattr(model.generation_config, name, None)]
    return f"generates with {', '.join(sorted(names))}" if names else None
