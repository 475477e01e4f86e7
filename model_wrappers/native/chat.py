"""From a prompt to a model's inputs, and from its tokens to text."""

import re
import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from jinja2 import TemplateError
from PIL import Image

from ettc_lmms.errors import EttcError
from ettc_lmms.questions import images
from ettc_lmms.sampling.jobs import Job, Prompt

from .. import engine
from ..decoding import request_for


class Chat:
    """A checkpoint's processor and chat template, applied to jobs."""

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
        request = request_for(job, inputs, partial(self._text, until=job.settings.until))
        return replace(request, settings=replace(job.settings, max_new_tokens=limit))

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
