"""VLMEvalKit's models as members, dressed as lmms-eval wrappers."""

import hashlib
import inspect
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

from lmms_eval.api.model import lmms
from lmms_eval.models import MODEL_REGISTRY_V2
from lmms_eval.models.registry_v2 import ModelManifest
from transformers import GenerationMixin

from ettc_lmms.errors import EttcError
from ettc_lmms.sampling.settings import Settings

from ..stock import StockBackend
from .questions import KitPrompt

_NAME = "vlmeval"
_FAILED = "Failed to obtain answer"
_FOR_APIS = ("temperature", "max_new_tokens", "until")
_FOR_GENERATE = ("do_sample", "max_new_tokens", "repetition_penalty")
_WHEN_SAMPLING = ("temperature", "top_k", "top_p")


class KitBackend(StockBackend):
    """A model by its VLMEvalKit name (`name`) or class (`class`), with further arguments."""

    def __init__(self, model_args: Mapping[str, Any], env: Mapping[str, str]) -> None:
        self._class, arguments = _resolve(dict(model_args))
        manifest = ModelManifest(_NAME, chat_class_path=f"{__name__}.{KitWrapper.__name__}")
        MODEL_REGISTRY_V2.register_manifest(manifest, overwrite=True)
        path = f"{self._class.__module__}:{self._class.__name__}"
        super().__init__(_NAME, {"kit_class": path, **arguments}, env=env)
        self._own = arguments

    def identity(self) -> Mapping[str, Any]:
        """Add the source of the model's class, which holds its prompts."""
        source = Path(inspect.getfile(self._class)).read_bytes()
        return {**super().identity(), "kit_source": hashlib.sha256(source).hexdigest()}

    def settings_used(self, settings: Settings) -> Mapping[str, Any]:
        """Leave out what VLMEvalKit's API classes have no place for."""
        used = super().settings_used(settings)
        is_api = getattr(self._class, "is_api", False)
        return {name: used[name] for name in _FOR_APIS} if is_api else used

    def _build(self) -> Any:
        return KitWrapper(self._class(**self._own))


class KitWrapper(lmms):
    """Asks a VLMEvalKit model, with our settings in place of its own greedy ones."""

    is_simple = False
    loglikelihood = generate_until_multi_round = None

    def __init__(self, kit: Any) -> None:
        super().__init__()
        self._kit = kit
        # Where the back end looks for models to sample from, and to free.
        for name, held in vars(kit).items():
            if hasattr(held, "named_modules"):
                setattr(self, f"kit_{name}", held)

    def generate_until(self, requests: Sequence[Any]) -> list[Any]:
        """Return each reply, or None for a request that failed."""
        return [self._reply(*request.args[2:]) for request in requests]

    def clean(self) -> None:
        """Drop the model."""
        del self._kit
        super().clean()

    def _reply(self, gen_kwargs: Mapping[str, Any], doc_id: int, task: str, split: str) -> Any:
        doc = self.task_dict[task][split][doc_id]
        sampling = _by_attributes if getattr(self._kit, "is_api", False) else _by_generate
        with _message(doc, self._kit) as (message, dataset), sampling(self._kit, gen_kwargs):
            reply = self._kit.generate(message=message, dataset=dataset)
        reply = reply["prediction"] if isinstance(reply, dict) else reply
        return None if isinstance(reply, str) and _FAILED in reply else reply


def _resolve(arguments: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    try:
        config = import_module("vlmeval.config")
    except ModuleNotFoundError as error:
        raise EttcError(f"it needs VLMEvalKit, and {error.name} is not installed") from None
    name, kind = arguments.pop("name", None), str(arguments.pop("class", ""))
    known = config.supported_VLM
    entry = known.get(name) or getattr(config.api, kind, None) or getattr(config.vlm, kind, None)
    if not inspect.isclass(found := getattr(entry, "func", entry)):
        close = "".join(f"; did you mean {m}?" for m in get_close_matches(str(name), known, 1))
        raise EttcError(f"VLMEvalKit has no model `name` or `class` {name or kind!r}{close}")
    return found, {**getattr(entry, "keywords", {}), **arguments}


@contextmanager
def _message(doc: Any, kit: Any) -> Iterator[tuple[Any, str | None]]:
    """Give the message and its data set's name. VLMEvalKit's models read pictures from files."""
    prompt = doc.job.prompt
    system = [{"type": "text", "value": prompt.system + "\n\n"}] if prompt.system else []
    if isinstance(prompt, KitPrompt):
        yield system + prompt.question.message_for(kit), prompt.question.name
        return
    with tempfile.TemporaryDirectory() as folder:
        message = []
        for number, item in enumerate(doc.messages()[-1]["content"]):
            file = f"{folder}/{number}.png"
            if item["type"] == "image":
                item["url"].save(file, compress_level=1)
            message.append({"type": item["type"], "value": item.get("text", file)})
        yield system + message, None


@contextmanager
def _by_attributes(kit: Any, gen_kwargs: Mapping[str, Any]) -> Iterator[None]:
    if not (hasattr(kit, "temperature") and hasattr(kit, "max_tokens")):
        raise EttcError("its class has no temperature and max_tokens to set")
    kit.temperature, kit.max_tokens = gen_kwargs["temperature"], gen_kwargs["max_new_tokens"]
    yield


@contextmanager
def _by_generate(kit: Any, gen_kwargs: Mapping[str, Any]) -> Iterator[None]:
    names = _FOR_GENERATE + _WHEN_SAMPLING * gen_kwargs["do_sample"]
    ours = {name: gen_kwargs[name] for name in names} | {"num_beams": 1}
    real_generate, calls = GenerationMixin.generate, []

    def generate(model: Any, *args: Any, **options: Any) -> Any:
        calls.append(model)
        return real_generate(model, *args, **options | ours)

    with patch.object(GenerationMixin, "generate", generate):
        yield
    if not calls:
        raise EttcError(
            "it does not go through transformers' generate, so our sampling settings cannot reach "
            "it. Name its checkpoint as the member, or serve it"
        )
