"""Our own back end: any transformers chat model, sampled by the engine."""

import ctypes
import gc
import os
import re
import sys
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from jinja2 import TemplateError
from PIL import Image

from ettc_lmms.errors import EttcError
from ettc_lmms.questions import images
from ettc_lmms.sampling.jobs import Drawn, Job, Prompt, Sample
from ettc_lmms.sampling.settings import Settings

from . import engine
from .engine.cpu import has_fast_bfloat16
from .engine.memory import free_bytes
from .weights import fingerprint

_DTYPES = {"bfloat16": torch.bfloat16, "float16": torch.float16, "float32": torch.float32}
_OPEN_THOUGHT = re.compile(r"<think>\s*$")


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
        self._chat = _Chat(self._name, self._load(reader, **pixels), self._config, max_image_side)
        self._chat.require_image_options(pixels)
        self._device = _device(device)
        self._device_map = device_map
        self._may_spread = device in (None, "cuda") and int(os.environ.get("WORLD_SIZE", 1)) == 1
        self._dtype = _dtype(dtype, self._config, self._device)
        self._attention = attn_implementation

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
            _release_memory()

    def _draw(self, jobs: Iterable[Job]) -> Generator[Drawn, None, None]:
        requests = map(self._chat.request, jobs)
        requests_checked = chain([next(requests)], requests)  # the first, before the model loads
        model = self._model()
        eos = {
            *_ids(model.generation_config.eos_token_id),
            *_ids(self._chat.tokenizer.eos_token_id),
        }
        ready = (
            replace(request, eos=eos, inputs=_cast(request.inputs, self._dtype))
            for request in requests_checked
        )
        with closing(engine.generate(model, ready, max_rows=self._batch_size)) as samples:
            yield from map(self._chat.drawn, samples)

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


class _Asked(NamedTuple):
    """A job, and the start of its reply that the chat template has already written."""

    job: Job
    opening: str

    def __str__(self) -> str:
        return self.job.label


class _Chat:
    """Jobs to the engine's requests, and its tokens back to samples."""

    def __init__(self, name: str, processor: Any, config: Any, max_side: int | None) -> None:
        if not getattr(processor, "chat_template", None):
            raise EttcError(f"{name} has no chat template: use its instruction-tuned version")
        self.tokenizer = getattr(processor, "tokenizer", processor)
        self._name, self._processor, self._max_side = name, processor, max_side
        self._pictures = getattr(processor, "image_processor", None)
        self._context = getattr(config.get_text_config(), "max_position_embeddings", sys.maxsize)
        if max_side and hasattr(self._pictures, "max_image_size"):
            # SmolVLM scales every image, up or down, to this size, and then cuts it into tiles.
            processor.image_processor.size.longest_edge, self._max_side = max_side, None
        marks = getattr(processor, "all_special_multimodal_tokens", ())
        self._hidden = {
            number: token.content
            for number, token in self.tokenizer.added_tokens_decoder.items()
            if (token.special or token.content in marks) and "think" not in token.content.lower()
        }
        self._special = re.compile("|".join(map(re.escape, self._hidden.values())) or "(?!)")

    def require_image_options(self, names: Iterable[str]) -> None:
        """Refuse options that the image processor would ignore."""
        known = getattr(getattr(self._pictures, "valid_kwargs", None), "__annotations__", ())
        for name in names:
            if name not in known:
                raise EttcError(f"{self._name} takes no {name}; max_image_side suits any model")

    def request(self, job: Job) -> engine.Request:
        """Render and tokenize a job. Its eos tokens are left for the loaded model to give."""
        try:
            inputs = self._processor.apply_chat_template(
                self._messages(job.prompt),
                add_generation_prompt=True,
                tokenize=True,
                return_dict=True,
                return_tensors="pt",
            )
        except (EttcError, TemplateError, ValueError) as error:
            raise EttcError(f"{self._name} cannot read {job.label}: {error}") from error
        prompt = inputs["input_ids"][0]
        if len(prompt) >= self._context:
            raise EttcError(
                f"{job.label} takes {len(prompt):,} tokens, but the context of {self._name} holds "
                f"{self._context:,}; if images are the cause, set max_image_side"
            )
        limit = min(job.settings.max_new_tokens, self._context - len(prompt))
        thought = _OPEN_THOUGHT.search(self.tokenizer.decode(prompt[-8:]))
        return engine.Request(
            tag=_Asked(job, thought[0] if thought else ""),
            inputs=inputs,
            settings=replace(job.settings, max_new_tokens=limit),
            seeds=[job.seed + number for number in job.numbers],
            eos=(),
            stop=self._stop(job.settings.until) if job.settings.until else None,
        )

    def drawn(self, finished: engine.Finished) -> Drawn:
        """Decode a sample, up to the first of its stop strings."""
        job, opening = finished.tag
        text = self._text(finished.tokens, job.settings.until)
        ends = [text.index(stop) for stop in job.settings.until if stop in text]
        text = opening + text[: min(ends, default=None)]
        sample = Sample(text, len(finished.tokens), finished.cut_off and not ends)
        return Drawn(job, job.numbers[finished.index], sample)

    def _messages(self, prompt: Prompt) -> list[dict[str, Any]]:
        turns = {"system": (prompt.system,)} if prompt.system else {}
        return [
            {"role": role, "content": self._content(parts)}
            for role, parts in {**turns, "user": prompt.parts}.items()
        ]

    def _content(self, parts: tuple[str | bytes, ...]) -> str | list[dict[str, Any]]:
        if self._pictures is not None:
            return [
                {"type": "text", "text": self._inert(part)}
                if isinstance(part, str)
                else {"type": "image", "image": self._picture(part)}
                for part in parts
            ]
        texts = [part for part in parts if isinstance(part, str)]
        if len(texts) < len(parts):
            raise ValueError("it has an image, and the model reads only text")
        return self._inert("".join(texts))

    def _inert(self, text: str) -> str:
        """Keep "<image>" and other special tokens as text, by a zero-width space inside them."""
        return self._special.sub(lambda token: f"{token[0][0]}\u200b{token[0][1:]}", text)

    def _picture(self, data: bytes) -> Image.Image:
        image = images.decode(data)
        if not self._max_side:
            return image
        scale = max(self._max_side / max(image.size), images.MIN_SIDE / min(image.size))
        size = round(image.width * scale), round(image.height * scale)
        return image.resize(size, Image.Resampling.LANCZOS) if scale < 1 else image

    def _text(self, tokens: list[int], until: tuple[str, ...]) -> str:
        hidden = self._hidden
        shown = [token for token in tokens if token not in hidden or hidden[token] in until]
        return str(self.tokenizer.decode(shown, clean_up_tokenization_spaces=False))

    def _stop(self, until: tuple[str, ...]) -> Callable[[list[int]], bool]:
        tail = max(len(stop.encode()) for stop in until) + 1  # a token has a byte or more

        def reached(tokens: list[int]) -> bool:
            text = self._text(tokens[-tail:], until)
            return any(stop in text for stop in until)

        return reached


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


def _device(name: str | None) -> torch.device:
    gpus = torch.cuda.device_count()
    try:
        device = torch.device(name or ("cuda" if gpus else "cpu"))
    except RuntimeError:
        raise EttcError(f"unknown device {name!r}: use cpu, cuda or cuda:N") from None
    if device.type != "cuda":
        return device
    if (device.index or 0) >= gpus:
        raise EttcError(f"device {name} was asked for, but torch sees {gpus} GPUs")
    rank = int(os.environ.get("LOCAL_RANK", 0))
    return torch.device("cuda", rank % gpus) if device.index is None else device


def _dtype(name: str | None, config: Any, device: torch.device) -> torch.dtype:
    if name not in (None, "auto"):
        if (dtype := _DTYPES.get(str(name).removeprefix("torch."))) is None:
            raise EttcError(f"dtype must be auto, {', '.join(_DTYPES)}, not {name!r}")
        return dtype
    own: torch.dtype = config.dtype or config.get_text_config().dtype or torch.float32
    fast = device.type != "cpu" or (own == torch.bfloat16 and has_fast_bfloat16())
    return own if fast else torch.float32


def _ids(value: int | list[int] | None) -> list[int]:
    return [value] if isinstance(value, int) else value or []


def _cast(inputs: Mapping[str, Any], dtype: torch.dtype) -> dict[str, Any]:
    """Give pixels the model's precision, which not every vision tower does itself."""
    return dict(transformers.BatchFeature(dict(inputs)).to(dtype))


def _release_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()
    with suppress(OSError):  # only glibc keeps freed memory like this
        ctypes.CDLL("libc.so.6").malloc_trim(0)
