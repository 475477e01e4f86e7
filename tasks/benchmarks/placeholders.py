"""Image placeholders, such as `<image 1>`, put into words or taken out."""

import re

_TAG = re.compile(r"<image ?(\d*)>", re.IGNORECASE)


def numbers(text: str) -> set[int]:
    """Return the numbers of the images that a text names."""
    return {int(number or 1) for number in _TAG.findall(text)}


def reword(text: str, named: set[int]) -> str:
    """Name the images in words."""
    return _TAG.sub(lambda tag: f"image {tag[1]}" if len(named) > 1 else "the image", text)


reword_option = reword
