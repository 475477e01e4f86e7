"""What it takes to describe a benchmark."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any, NamedTuple

Row = Mapping[str, Any]
"""A row's cells by column. An image column holds only whether the row has that image."""


class Parsed(NamedTuple):
    """What a benchmark reads from a row, not yet checked and with its image placeholders.

    Attributes:
        text: The question.
        options: The options. Empty ones are padding.
        gold: The index of the right option, padding counted.
        hint: Context that the benchmark gives beside the question.
        inline: Whether the options were taken out of the row's question.
        categories: Groupings that have no column of their own.
    """

    text: str
    options: Sequence[str | None]
    gold: int
    hint: str | None = None
    inline: bool = False
    categories: Mapping[str, str] = {}


class Official(NamedTuple):
    """What a leaderboard's split reads from a row. See `OfficialQuestion` for the fields."""

    prompt: str
    options: Sequence[str]
    gold: int | None = None
    form: str = ""
    accepted: Sequence[str] = ()
    cells: Mapping[str, Any] = {}
    categories: Mapping[str, str] = {}


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    """Where a benchmark's rows are, which of them are kept, and how one is read.

    Attributes:
        title: Its published name.
        hub: The id of its data set on the Hugging Face Hub.
        config: The data set's configuration, where it has several.
        split: The split that is read.
        hub_files: The split's files in a download of the data set, if not `data/<split>-*`.
        folder: Its folder under `ETTC_DATA_DIR`.
        count: How many rows of the whole split the paper, or the leaderboard, keeps, if any.
        subset: Which rows are kept, in one line.
        id_column: The column of ids. Without one, a row's id is its position in the split.
        columns: The text columns that `keep` and `parse` read, `question` among them.
        images: The image columns, in the order that placeholders number them.
        images_optional: Whether a row may have no image.
        categories: The columns to group by, where present. `a.b` is field `b` of column `a`.
        keep: Whether the paper keeps a row.
        parse: Reads a kept row. Raises ValueError, with the cause, for one that makes no sense.
        official_prompt: For a leaderboard's split: a record of its prompt, for result files.
        make: For a benchmark that needs no files: returns its rows, images included.
    """

    title: str
    hub: str
    config: str | None = None
    split: str
    hub_files: str | None = None
    folder: str
    count: int | None
    subset: str
    id_column: str | None = None
    columns: tuple[str, ...]
    images: tuple[str, ...] = ()
    images_optional: bool = False
    categories: tuple[str, ...] = ()
    keep: Callable[[Row], bool] = lambda row: True
    parse: Callable[[Row], Parsed | Official]
    official_prompt: str = ""
    make: Callable[[], list[dict[str, Any]]] | None = None

    @property
    def pictured(self) -> bool:
        """Whether its questions come with images."""
        return bool(self.images)

    @property
    def required(self) -> list[str]:
        """The columns that a copy must have."""
        return [name for name in (self.id_column, *self.columns, *self.images) if name]


def position(gold: object, labels: Sequence[object] = tuple(ascii_uppercase)) -> int:
    """Return where the gold answer stands among the options' labels, letters by default."""
    if gold not in labels:
        raise ValueError(f"its answer {gold!r} is not one of its options")
    return labels.index(gold)
