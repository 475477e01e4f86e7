"""A run's pictures, made small enough to embed."""

import io
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

from ettc_lmms.errors import EttcError
from ettc_lmms.questions.images import decode

SIDE = 800
"""The longest side, in pixels."""


def data_uri(kind: str, data: bytes) -> str:
    """Return an address that holds the file itself."""
    return f"data:{kind};base64,{b64encode(data).decode()}"


def embed(name: str, folders: Sequence[Path]) -> dict[str, str]:
    """Return the picture under "src", or under "missing" why it cannot be shown.

    Reports are passed around, so nothing outside the runs' folders is read, even through a link.
    """
    try:
        path = Path(name).resolve()
        if not any(path.is_relative_to(folder.resolve()) for folder in folders):
            return {"missing": "it lies outside the run's folder"}
        if not path.is_file():
            return {"missing": "its file is not in the run's folder"}
        image = decode(path.read_bytes())
    except OSError as error:
        return {"missing": str(error.strerror)}
    except (EttcError, ValueError) as error:
        return {"missing": str(error)}
    image.thumbnail((SIDE, SIDE))
    image.save(file := io.BytesIO(), "WEBP", quality=80, method=0)
    return {"src": data_uri("image/webp", file.getvalue())}
