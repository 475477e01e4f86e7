"""One task's votes from one or several runs, and the way back to their texts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ettc_lmms.analysis.features import Picks, pick
from ettc_lmms.errors import EttcError
from ettc_lmms.runs.parts import chained, extracted, merged
from ettc_lmms.runs.record import Record, Replies
from ettc_lmms.runs.source import Source
from ettc_lmms.scoring.votes import Ints, Ties, Votes


class Share(NamedTuple):
    """What an experiment takes from one file.

    Attributes:
        task: The task's name in that file.
        taken: For each question id, the members taken: their names there, and here.
    """

    source: Source
    task: str
    taken: Mapping[str, Mapping[str, str]]

    def of(self, record: Record) -> Record:
        """Return a record of that file with only the members taken, under their names here."""
        names = self.taken[record.id]
        replies = {names[m]: each for m, each in record.replies.items() if m in names}
        return replace(record, replies=replies)


@dataclass(frozen=True, eq=False)
class Experiment:
    """All that was read for one task.

    Attributes:
        task: The task's name, or the file's where it names none.
        categories: For each grouping, such as "subject", a label a question ("" for none), in the
            order of `votes.ids`.
        header: The fullest run's header, with "members" and "questions" as joined. Files other
            than run files give few of its keys.
        notes: What the user must be told about how the runs were joined.
    """

    task: str
    votes: Votes = field(repr=False)
    categories: Mapping[str, tuple[str, ...]] = field(repr=False)
    header: Mapping[str, Any] = field(repr=False)
    notes: tuple[str, ...]
    shares: tuple[Share, ...] = field(repr=False)
    reextract: bool = False

    @property
    def ties(self) -> Ties:
        """The tie rule to score with."""
        return self.votes.ties

    @property
    def benchmark(self) -> str:
        """What a direct task and its chain-of-thought twin have in common."""
        named = self.task.removeprefix("ettc_").removesuffix("_direct").removesuffix("_cot")
        return str(self.header.get("benchmark") or named)

    @property
    def title(self) -> str:
        """The benchmark's name as a paper prints it."""
        return str(self.header.get("title") or self.task)

    @property
    def style(self) -> str | None:
        """The prompt style: "cot", "direct", "official", or None where it is not known."""
        if "style" in self.header:
            return str(self.header["style"])
        if self.task.endswith("_direct"):
            return "direct"
        return "cot" if self.task.startswith("ettc_") or self.task.endswith("_cot") else None

    @property
    def files(self) -> list[Path]:
        """The files whose samples are scored."""
        return [share.source.path for share in self.shares]

    @property
    def responses(self) -> bool:
        """Whether the records' texts are whole responses, not just answers."""
        return all(share.source.responses for share in self.shares)

    @property
    def limited(self) -> bool:
        """Whether it is known that only some of the task's questions are scored."""
        return len(self.votes.ids) < int(self.header.get("available") or 0)

    @property
    def scope(self) -> str:
        """Say which questions are scored, so that no subset passes for a whole benchmark."""
        available, paper = self.header.get("available"), self.header.get("paper")
        said = [f"{len(self.votes.ids):,} questions"]
        if self.limited:
            said = [f"limited run, {len(self.votes.ids):,} of {available:,} questions"]
        if paper and available and paper != available:
            said.append(f"the data has {available:,} where the paper has {paper:,}")
        if subset := self.header.get("subset"):
            said.append(str(subset))
        return "; ".join(said)

    @cached_property
    def picks(self) -> Ints | None:
        """The responses that feature best-of-N picks, as `analysis.features.best_of_n` takes them.

        The first use streams the texts again. None for direct prompts, and without responses.
        """
        if self.style == "direct" or not self.responses:
            return None
        rows = {id: q for q, id in enumerate(self.votes.ids)}
        picks = np.full((*self.votes.drawn.shape, len(Picks._fields)), -1)
        waiting: dict[tuple[int, int], list[Replies]] = {}
        for _, part in self._parts(rows):
            for member, replies in part.replies.items():
                cell = rows[part.id], self.votes.members.index(member)
                waiting.setdefault(cell, []).append(replies)
                if sum(len(each.texts) for each in waiting[cell]) == self.votes.drawn[cell]:
                    whole = chained(waiting.pop(cell))
                    picks[cell] = pick(part.id, whole.texts, whole.tokens)
        return picks

    def records(self, ids: Iterable[str] | None = None) -> Iterator[Record]:
        """Read these questions, or all, from the files again, with their texts.

        They come in the files' order, each as soon as it is whole. `images` holds paths that can
        be opened. An open question is an `OpenRecord`.
        """
        totals = dict(zip(self.votes.ids, self.votes.drawn.sum(1).tolist(), strict=True))
        missing = Counter({id: totals[id] for id in (totals if ids is None else ids)})
        waiting: dict[str, list[Record]] = {}
        for source, part in self._parts(missing):
            again = self.reextract and source.responses
            waiting.setdefault(part.id, []).append(extracted(part, again))
            missing[part.id] -= sum(len(each.texts) for each in part.replies.values())
            if not missing[part.id]:
                del missing[part.id]
                record = merged(waiting.pop(part.id))
                replies = {m: record.replies[m] for m in self.votes.members if m in record.replies}
                yield replace(record, replies=replies)
            if not missing:
                return
        if missing:
            raise EttcError(f"the files of {self.task} changed while they were being read")

    def _parts(self, wanted: Mapping[str, int]) -> Iterator[tuple[Source, Record]]:
        """Read all files side by side, so that few questions wait for their other parts."""
        for parts in zip_longest(*(share.source.parts() for share in self.shares)):
            for share, part in zip(self.shares, parts, strict=True):
                if part is None or part.task != share.task:
                    continue
                if part.record.id in wanted and part.record.id in share.taken:
                    yield share.source, share.of(part.record)
