"""MMStar's spreadsheet, and its scores by category."""

import io
from collections.abc import Sequence
from string import ascii_uppercase

from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from ettc_lmms.leaderboards.entries import Entry, Files, as_json, tally
from ettc_lmms.runs.record import Record

NOTE = (
    "`prediction` is the bare letter, or empty where no sample chose an option. This is the score "
    "with images (Sv). The leaderboard's gain and leakage also need runs without images and of the "
    "base language model, which are not included."
)
_COLUMNS = ("index", "question", "answer", "category", "l2_category", "bench", "prediction")


def answers(entries: Sequence[Entry]) -> Files:
    """Return the spreadsheet. No cell is a formula."""
    book = Workbook()
    sheet = book.worksheets[0]
    sheet.append([*_COLUMNS, "response"])
    for entry in entries:
        record = entry.record
        row = {**record.cells, **record.categories, "prediction": entry.answer}
        row["answer"] = "" if record.gold is None else ascii_uppercase[record.gold]
        texts = [*(row[name] for name in _COLUMNS[1:]), entry.response]
        sheet.append([int(record.id) if record.id.isdecimal() else record.id, *map(_legal, texts)])
    for cells in sheet.iter_rows():
        for cell in cells:
            if isinstance(cell.value, str):
                cell.data_type = "s"
    file = io.BytesIO()
    book.save(file)
    return {"output.xlsx": file.getvalue()}


def scores(entries: Sequence[Entry]) -> Files:
    """Return the scores as the official scorer writes them."""
    return {"scores.json": as_json({k: each.share for k, each in tally(entries, _keys).items()})}


def _legal(text: object) -> str | None:
    """Replace what XML cannot hold."""
    kept = ILLEGAL_CHARACTERS_RE.sub("\ufffd", str(text)).translate(
        {0xFFFE: 0xFFFD, 0xFFFF: 0xFFFD}
    )
    return kept.encode(errors="replace").decode() or None


def _keys(record: Record) -> list[str]:
    category = record.categories["category"]
    return ["final score", category, f"{category}({record.categories['l2_category']})"]
