"""The back end: checks a checkpoint, loads it, draws from it and frees it."""

import os
from collections.abc import Generator, Iterable, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import torch
import transformers

from ettc_lmms.errors import EttcError
from ettc_lmms.sampling.jobs import Drawn, Job
from ettc_lmms.sampling.settings import Settings

from .. import decoding
from ..engine import Pictures
from ..engine.memory import free_bytes, release_memory
from ..weights import fingerprint
from .chat import Chat
from .hardware import choose_device, choose_dtype


class NativeBackend:
    """Draws samples from a Hub model or a folder, in this process.

    Args:
        device: None picks the GPU, and all GPUs for a model that is too large for one.
        batch_size: The most rows a step. None goes by memory.
        dtype: None keeps the checkpoint's, unless it would be slow on this CPU.
        max_image_side: Images are shrunk to this many pixels on their longer side.
    """

    pinned = True

    def __init__(
        self,
        pretrained: str,
        *,
        device: str | None = None,
        batch_size: int | None = None,
        revision: str | None = None,
        dtype: str | None = None,
        max_image_side: int | None = None,
        min_pixels: int | None = None,
        max_pixels: int | None = None,
        trust_remote_code: bool = False,
        device_map: str | Mapping[str, Any] | None = None,
        attn_implementation: str | None = None,
        **unknown: Any,
    ) -> None:
        if unknown:
            raise EttcError(f"{pretrained}: unknown model argument {', '.join(sorted(unknown))}")
        pixels = _counts(min_pixels=min_pixels, max_pixels=max_pixels)
        self._image_limits = _counts(max_image_side=max_image_side) | pixels
        self._batch_size = _counts(batch_size=batch_size).get("batch_size")
        self._weights = fingerprint(pretrained, None if revision is None else str(revision))
        folder = Path(pretrained).expanduser()
        self._name = str(folder) if folder.is_dir() else pretrained
        self._source: dict[str, Any] = {"trust_remote_code": trust_remote_code}
        if not folder.is_dir():  # load the very commit that the identity names
            self._source["revision"] = self._weights
        self._config = self._load(transformers.AutoConfig)
        self._auto_class = _auto_class(self._name, self._config)
        sees = self._auto_class is transformers.AutoModelForImageTextToText
        reader = transformers.AutoProcessor if sees else transformers.AutoTokenizer
        self._chat = Chat(self._name, self._load(reader, **pixels), self._config, max_image_side)
        self._chat.require_image_options(pixels)
        self._device = choose_device(device)
        self._device_map = device_map
        self._may_spread = device in (None, "cuda") and int(os.environ.get("WORLD_SIZE", 1)) == 1
        self._dtype = choose_dtype(dtype, self._config, self._device)
        self._attention = attn_implementation
        self._pictures = Pictures()

    def identity(self) -> Mapping[str, Any]:
        """Return the weights, their precision and the image limits."""
        dtype = str(self._dtype).removeprefix("torch.")
        return {"backend": "native", "weights": self._weights, "dtype": dtype, **self._image_limits}

    def settings_used(self, settings: Settings) -> Mapping[str, Any]:
        """Return the settings, all of which apply; refuse any that the engine lacks."""
        if settings.extra:
            names = ", ".join(sorted(settings.extra))
            raise EttcError(f"{self._name}: the native back end has no gen_kwargs named {names}")
        return settings.gen_kwargs()

    def draw(self, jobs: Iterable[Job]) -> Generator[Drawn, None, None]:
        """Load the model, yield each wanted sample as soon as it is done, and free the model."""
        try:
            yield from self._draw(jobs)
        finally:
            release_memory()

    def _draw(self, jobs: Iterable[Job]) -> Generator[Drawn, None, None]:
        requests = map(self._chat.request, jobs)
        requests_checked = chain([next(requests)], requests)  # the first, before the model loads
        model = self._model()
        eos = {
            *decoding.token_ids(model.generation_config.eos_token_id),
            *decoding.token_ids(self._chat.tokenizer.eos_token_id),
        }
        ready = (
            replace(request, eos=eos, inputs=_cast(request.inputs, self._dtype))
            for request in requests_checked
        )
        yield from decoding.sample(model, ready, self._pictures, self._batch_size)

    def _model(self) -> Any:
        model, report = self._load(
            self._auto_class,
            dtype=self._dtype,
            device_map=self._device_map or self._placement(),
            attn_implementation=self._attention,
            output_loading_info=True,
        )
        if missing := sorted(report["missing_keys"]):  # transformers has made them up at random
            raise EttcError(f"{self._name} lacks {len(missing)} weights, such as {missing[0]}")
        return model

    def _load(self, auto_class: Any, **options: Any) -> Any:
        try:
            return auto_class.from_pretrained(self._name, **self._source, **options)
        except Exception as error:  # each file format has error types of its own
            raise EttcError(f"cannot load {self._name}: {error}") from error

    def _placement(self) -> str | torch.device:
        """Spread the model over all GPUs if one would have too little left for the cache."""
        if self._may_spread and self._device.type == "cuda" and torch.cuda.device_count() > 1:
            trusted = self._source["trust_remote_code"]
            with torch.device("meta"):
                outline = self._auto_class.from_config(self._config, trust_remote_code=trusted)
            if outline.num_parameters() * self._dtype.itemsize > 0.75 * free_bytes(self._device):
                return "auto"
        return self._device


def _counts(**values: int | None) -> dict[str, int]:
    """Return the values that are set, which must be whole and positive."""
    for name, value in values.items():
        if value is not None and (type(value) is not int or value < 1):
            raise EttcError(f"{name} must be a whole number above 0, not {value!r}")
    return {name: value for name, value in values.items() if value is not None}


def _auto_class(name: str, config: Any) -> Any:
    for auto_class, known in (
        (
            transformers.AutoModelForImageTextToText,
            transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
        ),
        (transformers.AutoModelForCausalLM, transformers.MODEL_FOR_CAUSAL_LM_MAPPING),
    ):
        if type(config) in known or auto_class.__name__ in getattr(config, "auto_map", ()):
            return auto_class
    raise EttcError(f"{name} is a {config.model_type} model, which transformers cannot chat with")


def _cast(inputs: Mapping[str, Any], dtype: torch.dtype) -> dict[str, Any]:
    """Give pixels the model's precision, which not every vision tower does itself."""
    return dict(transformers.BatchFeature(dict(inputs)).to(dtype))
