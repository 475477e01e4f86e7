"""What the question browser holds: every question's votes, and some questions' texts."""

import gzip
import heapq
import json
from base64 import b64encode
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np

from ettc_lmms.errors import EttcError
from ettc_lmms.report.marking import split_at_vote
from ettc_lmms.report.pictures import embed
from ettc_lmms.runs import Experiment
from ettc_lmms.runs.record import Record
from ettc_lmms.scoring.rules import RULES, entropy, member_votes
from ettc_lmms.scoring.supervised import Form, supervised_ettc
from ettc_lmms.scoring.votes import distinct
from ettc_lmms.tables.results import TITLES, Group, Results

TEXT_LIMIT = 140_000
"""Characters of responses for each question in full, on average: 64 of 2 kB fit."""
MIN_TEXT = 80_000_000
"""Characters of responses that are always allowed, however few the questions."""


class Browser(NamedTuple):
    """Data for browser.js, each piece as `pack` gives it.

    Attributes:
        listing: The benchmarks, with every question's votes.
        details: By "benchmark number-question number": the prompt, pictures and responses.
        available: How many questions have responses in the run.
    """

    listing: str
    details: dict[str, str]
    available: int


def gather(results: Results, limit: int, wanted: Collection[str] = ()) -> Browser:
    """Read the runs' texts once, and keep those of at most `limit` questions, plus `wanted`."""
    pairs = list(results.benchmarks())
    if strays := set(wanted).difference(*(experiment.votes.ids for _, experiment in pairs)):
        raise EttcError(f"there is no question {min(strays)!r} in these runs")
    shortlist = _Shortlist(limit + sum(id in wanted for _, e in pairs for id in e.votes.ids))
    tasks, available = [], 0
    for t, (group, experiment) in enumerate(pairs):
        questions = list(_votes(experiment, results.supervised))
        rows = {id: q for q, id in enumerate(experiment.votes.ids)}
        turns = list(_turns(group, wanted))
        for record in experiment.records():
            q = rows[record.id]
            questions[q] |= _wording(record, is_open=not experiment.votes.options[q])
            if experiment.responses:
                shortlist.offer((*turns[q], t, q), record)
                available += 1
        members = experiment.votes.members
        facts = {"best": members.index(str(group.best)), "responses": experiment.responses}
        tasks.append({"label": group.label, "members": members, "questions": questions, **facts})
    with ThreadPoolExecutor(4) as pool:  # Pillow and gzip let other threads run
        jobs = {
            f"{t}-{q}": pool.submit(_details, record, pairs[t][1])
            for (*_, t, q), record in shortlist.kept()
        }
    details = {key: job.result() for key, job in jobs.items()}
    return Browser(pack({"titles": TITLES, "tasks": tasks}), details, available)


def pack(data: object) -> str:
    """Return JSON, gzipped, in base 64. No text in it can end a tag, or slow the page's opening."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return b64encode(gzip.compress(text.encode(), compresslevel=4, mtime=0)).decode()


class _Shortlist:
    """The records with the lowest ranks that fit the limits, in whatever order they come."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._room = max(limit * TEXT_LIMIT, MIN_TEXT)
        self._heap: list[tuple[tuple[int, ...], int, Record]] = []
        self._dropped: tuple[int, ...] = ()

    def offer(self, rank: tuple[int, ...], record: Record) -> None:
        merit = tuple(-part for part in rank)
        if merit < self._dropped:
            return
        size = sum(len(text) for replies in record.replies.values() for text in replies.texts)
        heapq.heappush(self._heap, (merit, size, record))
        self._room -= size
        while self._room < 0 or len(self._heap) > self._limit:
            self._dropped, size, _ = heapq.heappop(self._heap)
            self._room += size

    def kept(self) -> list[tuple[tuple[int, ...], Record]]:
        return [(tuple(-part for part in merit), record) for merit, _, record in self._heap]


def _turns(group: Group, wanted: Collection[str]) -> Iterator[tuple[int, int]]:
    """Rank the questions: those wanted, then the four ways that ETTC and voting fare, in turns.

    Where the two differ, four questions are taken for each one where they do not.
    """
    seen = [0] * 4
    found, ids = group.outcomes[0], group.experiments[0].votes.ids
    for id, ettc, voting in zip(ids, found["ettc"], found["voting"], strict=True):
        kind = int(2 * ettc + voting)
        yield id not in wanted, seen[kind]
        seen[kind] += 4 if ettc == voting else 1


def _votes(experiment: Experiment, form: Form) -> Iterator[dict[str, Any]]:
    """Yield each question's numbers. The page only filters and shows them."""
    votes = experiment.votes
    answers = {key: rule(votes) for key, rule in RULES.items()}
    if (supervised := supervised_ettc(votes, form=form)) is not None:
        answers["supervised"] = supervised
    own, h = member_votes(votes), entropy(votes)
    backing = np.where((own == answers["ettc"][:, None]) & (own >= 0), h, np.inf)
    selected = np.isfinite(backing) & (backing == backing.min(1, keepdims=True))
    for q, id in enumerate(votes.ids):
        yield {
            "id": id,
            "gold": int(votes.gold[q]),
            "right": [int(votes.gold[q]), *votes.also_right.get(id, ())],
            "answers": {key: int(each[q]) for key, each in answers.items()},
            "counts": votes.counts[q].tolist(),
            "drawn": votes.drawn[q].tolist(),
            "own": own[q].tolist(),
            "entropy": np.nan_to_num(h[q]).round(3).tolist(),
            "selected": np.flatnonzero(selected[q]).tolist(),
        }


def _wording(record: Record, is_open: bool) -> dict[str, Any]:
    """Return the question's text, and a [letters, text] pair for each answer's number."""
    if is_open:
        options = [["", text] for text in record.options]
    else:
        letters: dict[str, list[str]] = {text: [] for text in distinct(record.options)}
        for letter, text in zip(ascii_uppercase, record.options, strict=False):
            letters[text.strip()].append(letter)
        options = [["/".join(each), text] for text, each in letters.items()]
    categories = {str(key): str(value) for key, value in record.categories.items() if value != ""}
    found = {"text": record.question, "options": options, "categories": categories}
    return found | ({"gold": record.gold} if is_open else {})  # even if nobody gave it


def _details(record: Record, experiment: Experiment) -> str:
    folders = [file.parent for file in experiment.files]
    ballot = record.ballot()
    replies: dict[str, list[dict[str, Any]]] = {member: [] for member in experiment.votes.members}
    for member, each in record.replies.items():
        for text, vote, tokens, cut_off, code in zip(*each, ballot.votes[member], strict=True):
            marked = vote if ballot.options else None  # the extractor reads no open answers
            parts = split_at_vote(text, marked, record.options, record.lettered)
            replies[member].append({"parts": parts, "vote": code, "tokens": tokens, "cut": cut_off})
    pictures = [embed(name, folders) for name in record.images]
    return pack({"prompt": record.prompt, "pictures": pictures, "replies": [*replies.values()]})
