"""Jobs in the form that chat engines take: OpenAI messages, and runs of consecutive seeds."""

import base64
import io
import math
from collections.abc import Iterable
from typing import Any

from PIL import Image

from ettc_lmms.errors import EttcError
from ettc_lmms.questions import images
from ettc_lmms.sampling.jobs import Prompt

Messages = list[dict[str, Any]]


def chat_messages(prompt: Prompt, label: str, max_image_bytes: float = math.inf) -> Messages:
    """Return the prompt as chat messages with its images inline. `label` names it in errors."""
    try:
        content = [
            {"type": "text", "text": part}
            if isinstance(part, str)
            else {"type": "image_url", "image_url": {"url": data_url(part, max_image_bytes)}}
            for part in prompt.parts
        ]
    except EttcError as error:
        raise EttcError(f"{label}: {error}") from None
    system = [{"role": "system", "content": prompt.system}] if prompt.system else []
    return [*system, {"role": "user", "content": content}]


def data_url(data: bytes, max_bytes: float = math.inf) -> str:
    """Return a file of exactly the picture that `images.decode` gives, shrunk only if too large."""
    picture = images.decode(data)
    original = Image.open(io.BytesIO(data))
    kind = str(original.format).lower()
    if not (
        kind in ("png", "jpeg")
        and len(data) <= max_bytes
        and (original.mode, original.size) == (picture.mode, picture.size)
        and original.tobytes() == picture.tobytes()
    ):
        kind, data = "png", _png(picture)
    while len(data) > max_bytes and min(picture.size) * 3 // 4 >= images.MIN_SIDE:
        size = picture.width * 3 // 4, picture.height * 3 // 4
        picture = picture.resize(size, Image.Resampling.LANCZOS)
        data = _png(picture)
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def _png(picture: Image.Image) -> bytes:
    picture.save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()


def consecutive(numbers: Iterable[int]) -> list[range]:
    """Split ascending sample numbers into runs: one request with `n` can draw only such a run."""
    runs: list[range] = []
    for number in numbers:
        start = runs.pop().start if runs and runs[-1].stop == number else number
        runs.append(range(start, number + 1))
    return runs
