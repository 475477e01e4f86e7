"""`--model ettc`: the members take turns, so one is in memory at a time."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from itertools import combinations
from pathlib import Path
from typing import Any, NoReturn

import torch
from lmms_eval.api.model import lmms
from loguru import logger

from ettc_lmms.errors import EttcError, blaming
from ettc_lmms.sampling.settings import SAMPLES
from ettc_lmms.sampling.sheet import SHEET, Sheet, is_padding
from ettc_lmms.store.files import store_root
from ettc_lmms.store.keys import prompt_key
from ettc_lmms.store.shelf import Retirement

from . import foreign
from .drawing import Drawing
from .members import resolve


class Ensemble(lmms):
    """One or several models, sampled through the store.

    Args:
        batch_size: The most questions in a batch of our transformers back end. The harness's
            default, the integer 1, and "auto" size the batch to the memory.
        store: False keeps no samples.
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
        **model_args: Any,
    ) -> None:
        super().__init__()
        if not isinstance(store, bool):
            raise EttcError("store must be true or false; ETTC_STORE moves the store")
        self.members = resolve(model_args, device, _rows(batch_size, max_batch_size))
        self._keeps = store
        self._seed = torch.initial_seed()  # the harness has just set it from --seed
        self._retirements: list[Retirement] = []

    @property
    def device(self) -> torch.device:
        """Where the harness puts the tensors that its ranks exchange."""
        on_gpu = torch.distributed.is_initialized() and "nccl" in torch.distributed.get_backend()
        return torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if on_gpu else "cpu")

    def generate_until(self, requests: Sequence[Any]) -> list[str | list[str]]:
        """Answer each of a question's repeats with that sample of every member."""
        # The harness repeats a request by listing the same object several times.
        distinct = {id(request): request for request in requests if not is_padding(request)}
        sheets = {key: self._sheet(request) for key, request in distinct.items()}
        with nullcontext(store_root()) if self._keeps else tempfile.TemporaryDirectory() as store:
            self._fill(
                {sheet: prompt_key(sheet.prompt()) for sheet in sheets.values()}, Path(store)
            )
        repeats = {
            key: zip(*(entry.samples for entry in sheet.entries.values()), strict=True)
            for key, sheet in sheets.items()
        }
        texts = (
            [""] if is_padding(request) else [sample.text for sample in next(repeats[id(request)])]
            for request in requests
        )
        return [each[0] if len(each) == 1 else each for each in texts]

    def clean(self) -> None:
        """Tell rank 0 what all ranks will retire. The harness calls this on every rank."""
        if self.world_size > 1:
            gathered: list[Any] = [None] * self.world_size
            torch.distributed.all_gather_object(gathered, self._retirements)
            self._retirements = [order for orders in gathered for order in orders]

    def finish(self) -> None:
        """Once the results are safe, retire the samples of members whose weights may change."""
        while self._retirements:
            self._retirements.pop().carry_out()

    def loglikelihood(self, requests: Sequence[Any]) -> NoReturn:
        """Refuse: there is nothing to sample."""
        raise EttcError(f"{requests[0].task_name} asks for likelihoods, which cannot be sampled")

    def generate_until_multi_round(self, requests: Sequence[Any]) -> NoReturn:
        """Refuse: each sample would need a conversation of its own."""
        raise EttcError(f"{requests[0].task_name} has several rounds, and --model ettc samples one")

    def _sheet(self, request: Any) -> Sheet:
        if SHEET in request.metadata:
            sheet: Sheet = request.metadata[SHEET]
            return sheet
        if len(self.members) > 1 and not foreign.reads_ensembles(request):
            raise EttcError(
                f"{request.task_name} would score only the first member: begin each of its filter "
                "chains with ettc_extract or an ettc voting filter"
            )
        return foreign.sheet_for(request, self.task_dict)

    def _fill(self, sheets: Mapping[Sheet, str], store: Path) -> None:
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
        logger.info(f"ettc: {sum(drawing.missing for drawing in drawings):,} samples to draw")
        for place, drawing in enumerate(drawings, 1):
            with blaming(f"member {drawing.member.name}"):
                drawing.run(f"[{place}/{len(drawings)}]", quiet=self.rank != 0)
            if self._keeps and not drawing.member.backend.pinned:
                self._retirements += drawing.retirements()


def _rows(batch_size: int | str | None, most: int | None) -> int | None:
    """The command line gives a typed `--batch_size 1` as a string."""
    if batch_size in (None, 1) or str(batch_size).startswith("auto"):
        return most and most * SAMPLES
    if not str(batch_size).isdecimal() or int(str(batch_size)) < 1:
        raise EttcError(f"--batch_size must be auto or a whole number above 0, not {batch_size!r}")
    return int(str(batch_size)) * SAMPLES
