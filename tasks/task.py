"""A benchmark as a harness task that keeps every member's every sample."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import datasets
from lmms_eval.api.instance import Instance
from lmms_eval.api.task import ConfigurableTask
from loguru import logger
from PIL.Image import Image

from ettc_lmms.errors import EttcError
from ettc_lmms.questions import images, prompt
from ettc_lmms.questions.question import OfficialQuestion
from ettc_lmms.sampling.jobs import Prompt
from ettc_lmms.sampling.settings import SAMPLES, Settings
from ettc_lmms.sampling.sheet import SHEET, Poll, Sheet
from ettc_lmms.scoring.votes import Ties

from . import benchmarks
from .answered import QUESTION, Answered, record_of
from .own.questions import OwnQuestions

Doc = Mapping[str, Any]


class EttcTask(ConfigurableTask):
    """Its YAML names a `benchmark` or a user's rows, and may set `direct` and harness keys.

    Each question's samples travel on its `Sheet`. Its one metric carries them to rank 0, where
    they are scored together.

    Attributes:
        fraction: The share of the questions to ask, if `--limit` gave one.
        answered: Every rank's questions in the benchmark's order, on rank 0 once the run is over.
    """

    def __init__(self, config: Mapping[str, Any]) -> None:
        config = {key: value for key, value in config.items() if key != "class"}
        if "benchmark" in config:
            self.benchmark_name: str = config.pop("benchmark")
            self.questions = benchmarks.load(self.benchmark_name)
        else:
            self.questions = own = OwnQuestions(config)
            self.benchmark_name = own.name
        self.direct: bool = config.pop("direct", False)
        self.authors = _choice("ETTC_PROMPT", "default", "authors") == "authors"
        self.ties: Ties = "first" if _choice("ETTC_TIES", "hash", "first") == "first" else "hash"
        self.benchmark = self.questions.benchmark
        self.fraction: float | None = None
        self.answered: list[Answered] = []
        self.system = ""
        self._overrides: dict[str, Any] = {}
        self._sheets: dict[int, Sheet] = {}
        # A stock wrapper asks for the pictures again for each of a question's samples.
        self._pictures = lru_cache(maxsize=8)(self._decode)
        self._gen_kwargs = Settings.parse(config.pop("generation_kwargs", {})).gen_kwargs()
        defaults = {
            "test_split": self.benchmark.split,
            "dataset_path": self.benchmark.hub,
            "generation_kwargs": dict(self._gen_kwargs),
            "repeats": SAMPLES,
            "num_fewshot": 0,
            "metric_list": [],
            "reasoning_tags": "none",  # the extractor reads them itself
            "metadata": {"version": 1},
        }
        super().__init__(config=defaults | config)
        self._aggregation_list[QUESTION] = self._keep
        if self.benchmark.count not in (None, len(self.questions)):
            whose = "the leaderboard" if self.benchmark.official_prompt else "the paper"
            logger.warning(
                f"{self.task_name} has {len(self.questions):,} questions in "
                f"{self.questions.source}, where {whose} has {self.benchmark.count:,}."
            )

    def download(self, dataset_kwargs: Any = None) -> None:
        """Give the harness docs that only point at the questions."""
        docs = datasets.Dataset.from_dict({"index": range(len(self.questions))})
        self.dataset = self.dataset_no_image = {self.config.test_split: docs}

    def set_config(self, key: str, value: Any, update: bool = False) -> None:
        """Note `--gen_kwargs` apart, since they override a member's own."""
        if key == "generation_kwargs":
            self._overrides.update(value)
            value, update = self.settings.gen_kwargs(), False
        super().set_config(key, value, update)

    def override_metric(self, metric_name: str) -> None:
        """Score under `--predict_only` too: it costs nothing and needs no judge."""

    @property
    def settings(self) -> Settings:
        """The sampling settings of a member that has none of its own."""
        return Settings.parse(self._gen_kwargs, self._overrides)

    def rendered(self, index: int) -> prompt.Rendered:
        """Return a question's prompt."""
        question, pictured = self.questions.without_images(index), self.benchmark.pictured
        return prompt.render(question, direct=self.direct, authors=self.authors, pictured=pictured)

    def doc_to_text(self, doc: Doc) -> str:
        """Return the prompt's text."""
        return self.rendered(doc["index"]).text

    def doc_to_target(self, doc: Doc) -> str:
        """Return the right option's letter, an open question's gold answer, or "" for no label."""
        question = self.questions.without_images(doc["index"])
        if question.gold is not None:
            return chr(ord("A") + question.gold)
        return next(iter(question.accepted), "") if isinstance(question, OfficialQuestion) else ""

    def doc_to_visual(self, doc: Doc) -> list[Image]:
        """Return copies of the pictures, since a wrapper may change them."""
        return [picture.copy() for picture in self._pictures(doc["index"])]

    def doc_to_messages(self, doc: Doc) -> list[dict[str, Any]]:
        """Return the prompt for a chat model."""
        content: list[Any] = [{"type": "image", "url": each} for each in self.doc_to_visual(doc)]
        user = {
            "role": "user",
            "content": [*content, {"type": "text", "text": self.doc_to_text(doc)}],
        }
        system = {"role": "system", "content": [{"type": "text", "text": self.system}]}
        return [system, user] if self.system else [user]

    def build_all_requests(
        self,
        *,
        limit: int | None = None,
        offset: int = 0,
        rank: int = 0,
        world_size: int = 1,
        system_instruction: str | None = None,
        **ignored: Any,
    ) -> None:
        """Check the settings and pictures, and build this rank's requests.

        Cached requests are never used, since their key omits the settings. Chat templates are the
        model's to apply.
        """
        self.settings.require_variety(self.config.repeats)
        if offset >= len(self.questions):
            raise EttcError(
                f"--offset {offset} is past {self.task_name}'s {len(self.questions)} questions"
            )
        self.system = system_instruction or ""
        super().build_all_requests(
            limit=math.ceil(self.fraction * len(self.questions))
            if self.fraction
            else limit or None,
            offset=offset,
            rank=rank,
            world_size=world_size,
            system_instruction=f"{self.system}\n\n" if self.system else None,
        )
        self.questions.check_images(self._sheets)

    def construct_requests(self, doc_id: int, ctx: str, **kwargs: Any) -> Instance:
        """Return a request in a chat model's shape, with the question's sheet."""
        question = self.questions.without_images(doc_id)
        lettered = self.rendered(doc_id).lettered
        poll = Poll(self.task_name, question.id, question.options, lettered, self.ties)
        self._sheets[doc_id] = Sheet(
            label=f"{self.task_name} question {question.id}",
            prompt=partial(self._prompt, doc_id),
            samples=self.config.repeats,
            gen_kwargs=self._gen_kwargs,
            overrides=self._overrides,
            longest_option=max(map(len, question.options), default=0),
            poll=None if isinstance(question, OfficialQuestion) else poll,
        )
        where = doc_id, self.task_name, self.config.test_split
        return Instance(
            request_type="generate_until",
            arguments=(ctx, self.doc_to_messages, self.config.generation_kwargs, *where),
            idx=0,
            metadata={**kwargs["metadata"], SHEET: self._sheets[doc_id]},
        )

    def apply_filters(self) -> None:
        """Put one list of responses a member in the harness's sample log, once."""
        for request in self.instances:
            entries = request.metadata[SHEET].entries.values()
            texts = [[sample.text for sample in entry.samples] for entry in entries]
            request.filtered_resps["none"] = request.raw_filtered_resps["none"] = texts

    def process_results(self, doc: Doc, results: Any) -> dict[str, Answered]:
        """Extract the votes of one question."""
        index = doc["index"]
        question, rendered = self.questions.without_images(index), self.rendered(index)
        sheet = self._sheets.pop(index)
        entries = sheet.entries
        samples = {member: entry.samples for member, entry in entries.items()}
        record = replace(record_of(question, rendered, samples), budget=sheet.budget)
        about = {member: entry.about for member, entry in entries.items()}
        reused = {member: entry.reused for member, entry in entries.items()}
        return {QUESTION: Answered(index, record, about, reused)}

    def _keep(self, answered: list[Answered]) -> list[None]:
        self.answered = sorted(answered, key=lambda each: each.index)
        return []

    def _prompt(self, index: int) -> Prompt:
        return Prompt((*self.questions[index].images, self.rendered(index).text), self.system)

    def _decode(self, index: int) -> list[Image]:
        return [images.decode(data) for data in self.questions[index].images]


def _choice(variable: str, *allowed: str) -> str:
    value = os.environ.get(variable) or allowed[0]
    if value not in allowed:
        raise EttcError(f"{variable} must be {' or '.join(allowed)}, not {value!r}")
    return value
