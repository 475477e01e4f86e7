"""Encoded images as the pictures that models are shown."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from ettc_lmms.errors import EttcError

MIN_SIDE = 28
"""Qwen's processors refuse an image with a shorter side."""

MAX_ASPECT = 200
"""They also refuse one whose long side is more than this many times its short side."""

MAX_PIXELS = 80_000_000
"""Larger images, as shown to a model, are refused before they are decoded."""

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")


def decode(data: bytes) -> Image.Image:
    """Return an upright RGB picture, on white where it was transparent, and not too small or thin.

    Raises:
        EttcError: The file is empty, broken or too large.
    """
    with _opened(data) as image:
        ImageOps.exif_transpose(image, in_place=True)
        return _showable(_rgb(image))


def check(data: bytes) -> None:
    """Raise the error that `decode` would, in less time."""
    with _opened(data) as image:
        image.draft(None, (1, 1))  # A JPEG file is still read to its end, at an eighth of its size.
        ImageOps.exif_transpose(image, in_place=True)


@contextmanager
def refusing_truncation() -> Iterator[None]:
    """Make a cut-off file an error. lmms-eval has Pillow, in all threads, fill in the rest."""
    before, ImageFile.LOAD_TRUNCATED_IMAGES = ImageFile.LOAD_TRUNCATED_IMAGES, False
    try:
        yield
    finally:
        ImageFile.LOAD_TRUNCATED_IMAGES = before


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    if not data:
        raise EttcError("the image is missing: it has no bytes")
    too_large = f"the image is larger than the limit of {MAX_PIXELS:,} pixels"
    try:
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
        if max(image.width * image.height, max(image.size) ** 2 / MAX_ASPECT) > MAX_PIXELS:
            raise EttcError(f"{too_large} ({image.width} x {image.height})")
        yield image
    except Image.DecompressionBombError as error:
        raise EttcError(too_large) from error
    except UnidentifiedImageError as error:
        raise EttcError(f"the image is not a readable {', '.join(_FORMATS)} file") from error
    except EttcError:
        raise
    except Exception as error:  # Pillow's readers raise errors of many kinds.
        raise EttcError(f"the image is broken: {error}") from error


def _rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip at 255.
        values = np.asarray(image)
        grey = np.where(
            values == image.info.get("transparency", -1), 255, values.clip(0, 65535) >> 8
        )
        image = Image.fromarray(grey.astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("RGB")
    image.info = {}  # A colour profile or transparent colour of the old mode no longer applies.
    return image


def _showable(image: Image.Image) -> Image.Image:
    """Pad a sliver with white and enlarge a tiny picture, distorting neither."""
    shortest = math.ceil(max(image.size) / MAX_ASPECT)
    if min(image.size) < shortest:
        padded = Image.new(
            "RGB", (max(image.width, shortest), max(image.height, shortest)), "white"
        )
        padded.paste(image)
        image = padded
    if (short := min(image.size)) < MIN_SIDE:
        size = round(image.width * MIN_SIDE / short), round(image.height * MIN_SIDE / short)
        image = image.resize(size, Image.Resampling.LANCZOS)
    return image
