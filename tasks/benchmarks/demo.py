"""Six picture questions that need no download: each is drawn when the task loads."""

import io
from collections.abc import Callable
from typing import Any

from PIL import Image, ImageDraw, ImageFont

Pen = ImageDraw.ImageDraw
_SIDE = 512


def _circle(pen: Pen) -> None:
    pen.ellipse((106, 106, 406, 406), fill="red")


def _triangle(pen: Pen) -> None:
    pen.polygon([(256, 90), (76, 410), (436, 410)], fill="green")


def _squares(pen: Pen) -> None:
    for left in (46, 201, 356):
        pen.rectangle((left, 201, left + 110, 311), fill="blue")


def _bars(pen: Pen) -> None:
    bars = {"red": 150, "green": 230, "blue": 380, "orange": 90}
    for index, (colour, height) in enumerate(bars.items()):
        left = 70 + 100 * index
        pen.rectangle((left, 450 - height, left + 70, 450), fill=colour)
    pen.line([(45, 40), (45, 450), (475, 450)], fill="black", width=4)


def _sum(pen: Pen) -> None:
    pen.text((256, 256), "7 + 5 = ?", fill="black", font=ImageFont.load_default(96), anchor="mm")


def _arrow(pen: Pen) -> None:
    pen.rectangle((220, 216, 440, 296), fill="black")
    pen.polygon([(70, 256), (220, 136), (220, 376)], fill="black")


_QUESTIONS = (
    (_circle, "colour", "What colour is the circle?", ["blue", "red", "green", "yellow"], 1),
    (_triangle, "shape", "What shape is this?", ["circle", "square", "star", "triangle"], 3),
    (_squares, "counting", "How many squares are there?", ["2", "3", "4", "5"], 1),
    (_bars, "chart", "Which bar is the tallest?", ["red", "green", "blue", "orange"], 2),
    (_sum, "arithmetic", "What is the result of the sum?", ["10", "11", "12", "13"], 2),
    (_arrow, "direction", "Which way does the arrow point?", ["left", "right", "up", "down"], 0),
)


def rows() -> list[dict[str, Any]]:
    """Return the questions, each with its picture as a PNG file."""
    columns = ("id", "image", "skill", "question", "options", "answer")
    return [
        dict(zip(columns, (draw.__name__.lstrip("_"), _png(draw), *cells), strict=True))
        for draw, *cells in _QUESTIONS
    ]


def _png(draw: Callable[[Pen], None]) -> bytes:
    image = Image.new("RGB", (_SIDE, _SIDE), "white")
    draw(ImageDraw.Draw(image))
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()
