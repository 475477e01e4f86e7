"""The ensemble as a model of VLMEvalKit."""

import atexit
import json
import os
from collections.abc import Mapping, Sequence
from typing import Any
from unittest.mock import patch

import torch
from vlmeval.dataset import DATASET_MODALITY
from vlmeval.smp import get_logger, get_rank_and_world_size
from vlmeval.vlm.base import BaseModel

from ettc_lmms.errors import EttcError
from ettc_lmms.runs.formats.prompt_options import options_in
from ettc_lmms.sampling.settings import SAMPLES, Settings
from ettc_lmms.sampling.sheet import Sheet
from ettc_lmms.selection import select

from ..ensemble.model import Ensemble
from .questions import Question

_OWN_GPUS = {"LOCAL_RANK": "0", "LOCAL_WORLD_SIZE": "1"}
"""VLMEvalKit has already hidden the other ranks' GPUs from each rank."""


class KitEnsemble(BaseModel):
    """Answers a whole data set at the runner's first question, so that each member loads once.

    Args:
        samples: From each member, for each question.
        gen_kwargs: Sampling settings, which override a member's own.
        seed: As lmms-eval's `--seed` sets it.
        model_args: Those of `--model ettc`. `members` may be a list.
    """

    INTERLEAVE = True

    def __init__(
        self,
        samples: int = SAMPLES,
        gen_kwargs: Mapping[str, Any] = {},
        seed: int = 1234,
        **model_args: Any,
    ) -> None:
        super().__init__()
        if type(samples) is not int or samples < 1:
            raise EttcError(f"samples must be a whole number above 0, not {samples!r}")
        if not isinstance(gen_kwargs, Mapping):
            raise EttcError('gen_kwargs must be an object, such as {"max_new_tokens": 256}')
        Settings.parse(gen_kwargs).require_variety(samples)
        if isinstance(model_args.get("members"), list):
            model_args["members"] = "+".join(map(str, model_args["members"]))
        torch.manual_seed(seed)
        with patch.dict(os.environ, _OWN_GPUS):
            self._ensemble = Ensemble(**model_args)
        self._samples, self._gen_kwargs = samples, gen_kwargs
        self._dataset: Any = None
        self._responses: dict[str, str] = {}

    def set_dump_image(self, dump_image: Any) -> None:
        """Note the data set that the runner is about to ask, whose method `dump_image` is."""
        super().set_dump_image(dump_image)
        self._dataset = getattr(dump_image, "__self__", None)

    def generate_inner(self, message: Sequence[Any], dataset: str | None = None) -> str:
        """Return the selected response."""
        try:
            if dataset and DATASET_MODALITY(dataset) == "VIDEO":
                raise EttcError(f"{dataset} holds video, and ETTC takes text and images")
            question = Question(message, dataset)
            if (key := question.key()) not in self._responses:
                self._answer({key: question} | self._upcoming(dataset))
        except EttcError as error:
            if self.dump_image_func is None:
                raise
            # The runner would log an exception and exit with 0.
            raise SystemExit(f"ettc: {error}") from None
        return self._responses[key]

    def _upcoming(self, name: str | None) -> dict[str, Question]:
        """Return this rank's share of the runner's data set, the first time that it is asked."""
        dataset, self._dataset = self._dataset, None
        if dataset is None or dataset.dataset_name != name:
            return {}
        rank, ranks = get_rank_and_world_size()
        questions = (
            Question(self.preproc_content(dataset.build_prompt(line)), name, dataset, row)
            for row in range(rank, len(dataset.data), ranks)
            for line in [dataset.data.iloc[row]]
        )
        return {question.key(): question for question in questions}

    def _answer(self, questions: Mapping[str, Question]) -> None:
        sheets = {key: self._sheet(question) for key, question in questions.items()}
        with patch.dict(os.environ, _OWN_GPUS):
            self._ensemble.fill({sheet: key for key, sheet in sheets.items()})
        for key, sheet in sheets.items():
            texts = {name: [s.text for s in each.samples] for name, each in sheet.entries.items()}
            self._responses[key] = select(key, questions[key].text, texts, self._ensemble.rule)
        atexit.register(self._ensemble.finish)  # The runner has yet to write its files.
        for member in self._ensemble.members:
            entries = [sheet.entries[member.name] for sheet in sheets.values()]
            reused = sum(entry.reused for entry in entries)
            drawn = sum(len(entry.samples) for entry in entries) - reused
            about = {**entries[0].about, "samples": self._samples, "rule": self._ensemble.rule}
            told = f"{member.name} reused {reused:,} samples and drew {drawn:,}"
            get_logger("ettc").info(f"ettc: {told}: {json.dumps(about)}")

    def _sheet(self, question: Question) -> Sheet:
        longest = max(map(len, options_in(question.text)), default=0)
        return Sheet(question.label, question.prompt, self._samples, {}, self._gen_kwargs, longest)
