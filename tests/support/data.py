"""Synthetic benchmark folders, laid out as ETTC_DATA_DIR expects."""

import io
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image


def encode(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def png(colour="red", size=(32, 32)):
    return encode(Image.new("RGB", size, colour))


def image_cell(data):
    """An image file's bytes as `datasets` stores them."""
    return None if data is None else {"bytes": data, "path": None}


def write_rows(path, rows):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows), path)


def write_tqa(root, rows, file="test.parquet"):
    """Write `root/tqa/test.parquet` and return `root`, the value for ETTC_DATA_DIR.

    Each row is a dict that may set `question`, `options`, `answer` (an index) and `image` (an
    encoded file). The defaults are "Question <position>?", oak, elm, ash and fir, 0, and a red PNG.
    """
    defaults = {"options": ["oak", "elm", "ash", "fir"], "answer": 0, "image": png()}
    rows = [{"question": f"Question {i}?"} | defaults | row for i, row in enumerate(rows)]
    rows = [row | {"image": image_cell(row["image"])} for row in rows]
    write_rows(Path(root, "tqa", file), rows)
    return root
