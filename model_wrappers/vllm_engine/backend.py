"""The back end: feeds an engine's process so that its batch stays full."""

import hashlib
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ettc_lmms.errors import EttcError
from ettc_lmms.sampling.jobs import Drawn, Job
from ettc_lmms.sampling.secrets import Secrets
from ettc_lmms.sampling.settings import Settings

from ..messages import chat_messages, consecutive
from ..weights import fingerprint
from .arguments import Arguments, sampling_params
from .environment import engine_environment
from .installation import abilities, installed
from .process import EngineProcess
from .protocol import Request

_BATCHES_AHEAD = 2
"""One batch runs, and one waits ready to take each place that comes free."""

_SIDE_FOLDERS = ("tokenizer", "hf_config_path", "generation_config")
_STORAGE = "model_loader_extra_config"
"""Its addresses may hold tokens. Those elsewhere, as in a chat template, are only text."""


class VllmBackend:
    """Draws samples from a vLLM engine.

    Args:
        model_args: As for the harness's `vllm`; what it does not name goes to `vllm.LLM`.
        env: The environment for the engine's process.
    """

    pinned = True

    def __init__(self, model_args: Mapping[str, Any], env: Mapping[str, str]) -> None:
        self._arguments = Arguments.parse(model_args)
        if not installed():
            raise EttcError("vLLM is not installed; add the extra: pip install 'ettc-lmms[vllm]'")
        self._env = engine_environment(self._arguments, env)

    @cached_property
    def _weights(self) -> str:
        engine = self._arguments.engine
        return fingerprint(engine["model"], engine.get("revision"), env=self._env, any_format=True)

    def identity(self) -> Mapping[str, Any]:
        """Return the weights, and the arguments other than parallelism, memory and scheduling."""
        values = self._arguments.shaping()
        for name in _SIDE_FOLDERS:
            if name in values and (folder := Path(str(values[name]))).is_dir():
                values[name] = _hash_settings_files(folder)
        secrets = Secrets.among(values)
        for name, value in values.items():
            hide = secrets.storable if name == _STORAGE else secrets.hide
            if (hidden := hide(str(value))) != str(value):
                values[name] = hidden
        return {"backend": "vllm", "weights": self._weights, **values}

    def settings_used(self, settings: Settings) -> Mapping[str, Any]:
        """Return the settings, which all apply, or refuse those that vLLM lacks."""
        sampling_params(settings)
        return settings.gen_kwargs()

    def check(self) -> None:
        """Fail before any member loads if vLLM has no device here, or lacks an argument."""
        found = abilities(self._env)
        if unknown := sorted(self._arguments.engine.keys() - found.arguments):
            raise EttcError(f"vLLM has no argument {', '.join(unknown)}; see model_args")
        if not found.has_device:
            raise EttcError("the installed vLLM finds no device that it can run on")

    def draw(self, jobs: Iterable[Job]) -> Generator[Drawn, None, None]:
        """Yield samples as they finish. After a failure, those under way still come first."""
        requests = self._requests(jobs)
        wanted: dict[tuple[str, int], tuple[Job, int]] = {}
        failure: Exception | None = None
        engine_arguments = self._engine_arguments()
        with closing(EngineProcess("serve", self._env)) as engine:
            engine.send((engine_arguments, self._arguments.chat_template))
            room = _BATCHES_AHEAD * engine.receive()
            while True:
                try:
                    while not failure and len(wanted) < room and (item := next(requests, None)):
                        job, numbers, request = item
                        engine.send(request)
                        wanted |= {(request.key, i): (job, n) for i, n in enumerate(numbers)}
                except Exception as error:
                    failure = error
                if not wanted:
                    break
                key, choice, outcome = engine.receive()
                job, number = wanted.pop((key, choice))
                if isinstance(outcome, str):
                    failure = failure or EttcError(f"vLLM cannot answer {job.label}: {outcome}")
                else:
                    yield Drawn(job, number, outcome)
        if failure:
            raise failure

    def _engine_arguments(self) -> dict[str, Any]:
        """Load the very commit that `identity` names, though its branch may have moved since."""
        arguments = self._arguments.engine
        # vLLM would look for that commit in a tokenizer's or a config's repository too.
        if Path(arguments["model"]).exists() or {"tokenizer", "hf_config_path"} & arguments.keys():
            return arguments
        return arguments | {"revision": self._weights}

    def _requests(self, jobs: Iterable[Job]) -> Iterator[tuple[Job, range, Request]]:
        for place, job in enumerate(jobs):
            parts = job.prompt.parts
            if self._arguments.image_first:
                parts = tuple(sorted(parts, key=lambda part: isinstance(part, str)))
            messages = chat_messages(replace(job.prompt, parts=parts), job.label)
            params = sampling_params(job.settings)
            for run in consecutive(job.numbers):
                seeded = params | {"n": len(run), "seed": job.seed + run.start}
                yield job, run, Request(f"{place}-{run.start}", messages, seeded)


def _hash_settings_files(folder: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(folder.iterdir()):
        if file.suffix in (".jinja", ".json", ".model", ".py", ".tiktoken", ".txt"):
            digest.update(file.name.encode() + hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()
