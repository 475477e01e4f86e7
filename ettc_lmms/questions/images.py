"""Encoded images as the pictures that models are shown."""

import io
import math

from PIL import Image, ImageOps

MIN_SIDE = 28
"""Qwen's processors refuse an image with a shorter side."""


def decode(data: bytes) -> Image.Image:
    """Return an upright RGB picture, on white where it was transparent, and not too small."""
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("RGB")
    if min(image.size) < MIN_SIDE:
        scale = MIN_SIDE / min(image.size)
        size = math.ceil(image.width * scale), math.ceil(image.height * scale)
        image = image.resize(size, Image.Resampling.LANCZOS)
    return image
