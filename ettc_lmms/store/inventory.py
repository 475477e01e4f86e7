"""What the store holds, shelf by shelf."""

import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from ettc_lmms.store import files
from ettc_lmms.store.shelf import SAMPLES, Shelf


@dataclass(frozen=True)
class Stock:
    """One shelf's contents.

    Attributes:
        header: That of its first readable file: the member's name, identity, settings and seed.
        samples: Those that a run would reuse; not retired ones, nor copies.
    """

    folder: Path
    header: dict[str, Any]
    prompts: int
    samples: int
    size: int
    used: datetime


def inventory(root: Path) -> list[Stock]:
    """Return every shelf, the most recently used first. Other files in `root` are not ours."""
    folders = [path for path in root.glob("*/") if re.fullmatch(r"[0-9a-f]{24}", path.name)]
    stocks = [_stock(folder) for folder in folders if any(folder.glob(f"*{SAMPLES}"))]
    return sorted(stocks, key=lambda stock: stock.used, reverse=True)


def _stock(folder: Path) -> Stock:
    headers = (next(files.read(path), None) for path in sorted(folder.glob(f"*{SAMPLES}")))
    samples = {(record["prompt"], record["number"]) for record in Shelf(folder).records()}
    stats = [path.stat() for path in folder.iterdir()]
    return Stock(
        folder=folder,
        header=next(filter(None, headers), {}),
        prompts=len({prompt for prompt, _ in samples}),
        samples=len(samples),
        size=sum(stat.st_size for stat in stats),
        used=datetime.fromtimestamp(max(stat.st_mtime for stat in stats)),
    )
