"""`--model ettc`: the members take turns, so one is in memory at a time."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from itertools import combinations, repeat
from pathlib import Path
from typing import Any, NoReturn

import torch
from lmms_eval.api.model import lmms
from loguru import logger

from ettc_lmms.budgets.budget import choose
from ettc_lmms.errors import EttcError, blaming
from ettc_lmms.sampling.settings import SAMPLES
from ettc_lmms.sampling.sheet import SHEET, Sheet, is_padding
from ettc_lmms.selection import require_rule
from ettc_lmms.store.files import store_root
from ettc_lmms.store.keys import prompt_key
from ettc_lmms.store.shelf import Retirement

from . import foreign
from .drawing import Drawing
from .members import resolve
from .rounds import Rounds


class Ensemble(lmms):
    """One or several models, sampled through the store.

    Args:
        batch_size: The most questions in a batch of our transformers back end. The harness's
            default, the integer 1, and "auto" size the batch to the memory.
        store: False keeps no samples.
        rule: Selects the response for a task that expects one model.
        budget: "exact" or "adaptive" draws fewer samples, in rounds.
        risk: The adaptive budget's setting.
        model_args: `pretrained` or `members`, and the arguments of their back ends.
    """

    is_simple = False
    fills_sheets = True

    def __init__(
        self,
        batch_size: int | str | None = None,
        max_batch_size: int | None = None,
        device: str | None = None,
        store: bool = True,
        rule: str = "ettc",
        budget: str | None = None,
        risk: float | None = None,
        **model_args: Any,
    ) -> None:
        super().__init__()
        if not isinstance(store, bool):
            raise EttcError("store must be true or false; ETTC_STORE moves the store")
        self.rule = require_rule(rule)
        unlimited = budget in (None, "none") and risk is None
        self._budget = None if unlimited else choose(budget, risk)
        self.members = resolve(model_args, device, _rows(batch_size, max_batch_size))
        self._keeps = store
        self._seed = torch.initial_seed()  # the harness has just set it from --seed
        self._retirements: list[Retirement] = []
        self._typed: tuple[Mapping[str, Any], bool] = {}, False
        self._tallies: list[dict[str, Any]] = []

    @property
    def device(self) -> torch.device:
        """Where the harness puts the tensors that its ranks exchange."""
        on_gpu = torch.distributed.is_initialized() and "nccl" in torch.distributed.get_backend()
        return torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if on_gpu else "cpu")

    def adopt(self, tasks: Sequence[Any], overrides: Mapping[str, Any], one_sample: bool) -> None:
        """Take the run's tasks that are not ours, its `--gen_kwargs` and any `--repeats 1`."""
        self._typed = overrides, one_sample
        self._tallies = []
        wrappers = {member.wrapper for member in self.members}
        for task in tasks:
            foreign.adopt(task, self.members[0].wrapper if len(wrappers) == 1 else None)

    def adopted(self) -> dict[str, Any]:
        """Describe how each of those tasks was answered."""
        return foreign.totals(self._tallies)

    def fill(self, sheets: Mapping[Sheet, str]) -> None:
        """Have every member fill in every sheet, given with the key of its prompt."""
        with nullcontext(store_root()) if self._keeps else tempfile.TemporaryDirectory() as store:
            self._fill(sheets, Path(store))

    def generate_until(self, requests: Sequence[Any]) -> list[str | list[str]]:
        """Answer each of a question's repeats: with that sample of every member, or the choice."""
        # The harness repeats a request by listing the same object several times.
        distinct = {id(request): request for request in requests if not is_padding(request)}
        ours = {key: r.metadata[SHEET] for key, r in distinct.items() if SHEET in r.metadata}
        others = {
            key: foreign.Question(request, self.task_dict[request.task_name], *self._typed)
            for key, request in distinct.items()
            if key not in ours
        }
        self.fill(
            {sheet: prompt_key(sheet.prompt()) for sheet in ours.values()}
            | {question.sheet: question.key for question in others.values()}
        )
        self._tallies += [question.tally(self.rule) for question in others.values()]
        # Our tasks read their sheets. A budget leaves some repeats without a sample.
        repeats = {
            key: repeat("") if sheet.budget else iter(foreign.by_repeat(sheet))
            for key, sheet in ours.items()
        }
        repeats |= {key: iter(question.responses(self.rule)) for key, question in others.items()}
        return ["" if is_padding(request) else next(repeats[id(request)]) for request in requests]

    def clean(self) -> None:
        """Tell rank 0 what all ranks drew and will retire. The harness calls this on every rank."""
        self._retirements = self._gather(self._retirements)
        self._tallies = self._gather(self._tallies)

    def finish(self) -> None:
        """Once the results are safe, retire the samples of members whose weights may change."""
        while self._retirements:
            self._retirements.pop().carry_out()

    def loglikelihood(self, requests: Sequence[Any]) -> NoReturn:
        """Refuse: there is nothing to sample."""
        raise foreign.refusal(requests[0].task_name, "loglikelihood")

    def generate_until_multi_round(self, requests: Sequence[Any]) -> NoReturn:
        """Refuse: each sample would need a conversation of its own."""
        raise foreign.refusal(requests[0].task_name, "generate_until_multi_round")

    def _gather(self, own: list[Any]) -> list[Any]:
        """Join every rank's list. All ranks must call this together."""
        if self.world_size == 1:
            return own
        gathered: list[Any] = [None] * self.world_size
        torch.distributed.all_gather_object(gathered, own)
        return [item for items in gathered for item in items]

    def _fill(self, sheets: Mapping[Sheet, str], store: Path) -> None:
        members = [member.name for member in self.members]
        rounds = self._budget and Rounds(self._budget, sheets, members, self._gather)
        drawings = []
        for member in self.members:
            with blaming(f"member {member.name}"):
                drawings.append(drawing := Drawing(member, sheets, store, self._seed))
                if drawing.missing and (check := getattr(member.backend, "check", None)):
                    check()
        for one, other in combinations(drawings, 2):
            if set(one.shelves) & set(other.shelves):
                names = f"{one.member.name} and {other.member.name}"
                raise EttcError(f"members {names} are the same, so their samples would count twice")
        if rounds:
            for title, wanted in rounds:
                for drawing, counts in zip(drawings, wanted, strict=True):
                    drawing.aim(counts)
                self._draw(drawings, f" in {title}")
        else:
            self._draw(drawings)
        for drawing in drawings:
            if self._keeps and not drawing.member.backend.pinned:
                self._retirements += drawing.retirements()

    def _draw(self, drawings: Sequence[Drawing], when: str = "") -> None:
        logger.info(f"ettc: {sum(each.missing for each in drawings):,} samples to draw{when}")
        for place, drawing in enumerate(drawings, 1):
            with blaming(f"member {drawing.member.name}"):
                drawing.run(f"[{place}/{len(drawings)}]", quiet=self.rank != 0)


def _rows(batch_size: int | str | None, most: int | None) -> int | None:
    """The command line gives a typed `--batch_size 1` as a string."""
    if batch_size in (None, 1) or str(batch_size).startswith("auto"):
        return most and most * SAMPLES
    if not str(batch_size).isdecimal() or int(str(batch_size)) < 1:
        raise EttcError(f"--batch_size must be auto or a whole number above 0, not {batch_size!r}")
    return int(str(batch_size)) * SAMPLES
