"""The engine's process: the only code that imports vLLM."""

import inspect
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from ettc_lmms.errors import EttcError
from ettc_lmms.sampling.jobs import Sample
from ettc_lmms.sampling.thoughts import PROMPT_TAIL, open_thought

from .protocol import Abilities, Request, Result


def describe(_inbox: Connection, outbox: Connection) -> None:
    """Report what this vLLM can do, loading no model."""
    from vllm import LLM, EngineArgs, ModelRegistry
    from vllm.platforms import current_platform

    names = {*inspect.signature(LLM).parameters, *inspect.signature(EngineArgs).parameters}
    architectures = frozenset(ModelRegistry.get_supported_archs())
    outbox.send(Abilities(bool(current_platform.device_type), architectures, frozenset(names)))


def serve(inbox: Connection, outbox: Connection) -> None:
    """Load the model, report its batch size, then answer requests until terminated."""
    arguments, chat_template = inbox.recv()
    from vllm import LLM

    llm = LLM(**arguments)
    engine = llm.llm_engine
    try:
        requests: SimpleQueue[Request] = SimpleQueue()
        threading.Thread(target=_read, args=(inbox, requests), daemon=True).start()
        outbox.send(engine.vllm_config.scheduler_config.max_num_seqs)
        limits: dict[str, int] = {}
        while True:
            while not (requests.empty() and engine.has_unfinished_requests()):
                request = requests.get()
                try:
                    _add(llm, request, chat_template)
                    # Where the model's own context ends a sample, no setting could have helped.
                    limited = "max_model_len" in arguments
                    limits[request.key] = request.params["max_tokens"] if limited else 0
                except Exception as error:
                    for choice in range(request.params["n"]):
                        outbox.send(Result(request.key, choice, _summary(error)))
            for output in engine.step():
                for result in _results(llm, output, limits[output.request_id]):
                    outbox.send(result)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        engine.engine_core.shutdown()


def sampling_params(params: dict[str, Any]) -> Any:
    """Return parameters under which each choice is reported once it ends, and hardly before."""
    from vllm import SamplingParams

    return SamplingParams(**params, stream_interval=params["max_tokens"])


def _read(inbox: Connection, requests: SimpleQueue[Request]) -> None:
    """Keep the pipe empty, so that neither side can block the other by writing."""
    with suppress(EOFError, OSError):
        while True:
            requests.put(inbox.recv())


def _add(llm: Any, request: Request, chat_template: str | None) -> None:
    # `LLM.chat` renders in this way, but then holds each sample back until its batch is done.
    params = dict(request.params)
    prompt = llm._preprocess_chat_one(
        request.messages,
        chat_template=chat_template,
        chat_template_kwargs=params.pop("chat_template_kwargs", None),
    )
    llm.llm_engine.add_request(request.key, prompt, sampling_params(params))


def _results(llm: Any, output: Any, token_limit: int) -> Iterator[Result]:
    for choice in output.outputs:
        reason, tokens = choice.finish_reason, len(choice.token_ids)
        outcome: Sample | str
        if reason is None:
            continue
        if reason not in ("stop", "length"):
            outcome = f"the request ended with {reason!r}"
        elif reason == "length" and tokens < token_limit:
            outcome = (
                f"max_model_len cut a sample at {tokens} of {token_limit} tokens; raise it to "
                f"{len(output.prompt_token_ids) + token_limit} or more, or leave it out"
            )
        else:
            tail = llm.get_tokenizer().decode(output.prompt_token_ids[-PROMPT_TAIL:])
            outcome = Sample(open_thought(tail) + choice.text, tokens, reason == "length")
        yield Result(output.request_id, choice.index, outcome)


def _summary(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"[:1000]


def main(function: str, *ends: str) -> None:
    """Run `describe` or `serve` on the two pipes that the parent has passed."""
    for end in ends:
        os.set_inheritable(int(end), False)
    inbox, outbox = Connection(int(ends[0])), Connection(int(ends[1]))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        {"describe": describe, "serve": serve}[function](inbox, outbox)
    except (BrokenPipeError, EOFError):
        pass  # the parent has gone
    except Exception as error:
        traceback.print_exc()
        outbox.send(EttcError(f"vLLM failed with {_summary(error)} (its log is above)"))
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # let the interpreter end in peace


if __name__ == "__main__":
    main(*sys.argv[1:])
