"""One member's share of a run: take what the store has, and draw and save the rest."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ettc_lmms.errors import EttcError
from ettc_lmms.sampling.jobs import Job, Prompt, Sample
from ettc_lmms.sampling.settings import Settings
from ettc_lmms.sampling.sheet import Entry, Sheet
from ettc_lmms.sampling.variety import NeverVariesError, Variety
from ettc_lmms.store import keys
from ettc_lmms.store.shelf import Retirement, Shelf

from .members import Member


@dataclass
class _Want:
    """One prompt's samples. Questions with the same prompt share them."""

    sheet: Sheet
    count: int = 0
    have: dict[int, Sample] = field(default_factory=dict)
    stored: frozenset[int] = frozenset()

    def missing(self) -> tuple[int, ...]:
        return tuple(number for number in range(self.count) if number not in self.have)


@dataclass
class _Lot:
    """The prompts that are asked under one set of settings, by their keys."""

    settings: Settings
    description: Mapping[str, Any]
    shelf: Shelf
    wants: dict[str, _Want] = field(default_factory=dict)


class Drawing:
    """Creating one checks the member's settings and reads the store. `run` loads the model."""

    def __init__(self, member: Member, sheets: Mapping[Sheet, str], store: Path, seed: int) -> None:
        """`sheets` maps each sheet to the key of its prompt."""
        self.member = member
        self._variety = Variety()
        self._lots: dict[str, _Lot] = {}
        self._places: dict[Sheet, tuple[_Lot, _Want]] = {}
        identity = dict(member.backend.identity())
        if member.system:
            identity["system_instruction"] = member.system
        by_task: dict[str, _Lot] = {}
        for sheet, key in sheets.items():
            layers = sheet.gen_kwargs, member.gen_kwargs, sheet.overrides
            if (task := repr(layers)) not in by_task:
                by_task[task] = self._lot(Settings.parse(*layers), identity, store, seed)
            lot = by_task[task]
            lot.settings.require_variety(sheet.samples)
            self._places[sheet] = lot, lot.wants.setdefault(key, _Want(sheet))
        self.aim({sheet: sheet.samples for sheet in sheets})
        for lot in self._lots.values():
            for key, samples in lot.shelf.load(lot.wants).items():
                lot.wants[key].have, lot.wants[key].stored = samples, frozenset(samples)

    @property
    def shelves(self) -> Sequence[str]:
        """The keys of the shelves that it uses."""
        return list(self._lots)

    @property
    def missing(self) -> int:
        """How many samples are still to be drawn."""
        return sum(len(want.missing()) for _, _, want in self._wants())

    def aim(self, counts: Mapping[Sheet, int]) -> None:
        """Set how many samples `run` puts on each sheet, whatever more the store may hold."""
        self._counts = counts
        for _, _, want in self._wants():
            want.count = 0
        for sheet, (_, want) in self._places.items():
            want.count = max(want.count, counts[sheet])

    def run(self, position: str, quiet: bool) -> None:
        """Fill in this member's entry on every sheet."""
        if not self._variety.varied:
            self._variety = Variety()  # a budget's next round would count each question again
        try:
            for _, _, want in self._wants():
                if not want.missing():
                    self._watch(want)
            if self.missing:
                self._draw(f"{position} {self.member.name}", quiet)
        except NeverVariesError:
            # Otherwise the copies would be reused once the cause is mended.
            for retirement in self.retirements():
                retirement.carry_out()
            raise
        about = {
            name: {**lot.description, "settings": lot.shelf.applied or lot.settings.gen_kwargs()}
            for name, lot in self._lots.items()
        }
        for sheet, (lot, want) in self._places.items():
            numbers = range(self._counts[sheet])
            samples = [want.have[number] for number in numbers]
            reused = len(want.stored.intersection(numbers))
            sheet.entries[self.member.name] = Entry(samples, about[lot.shelf.folder.name], reused)

    def retirements(self) -> list[Retirement]:
        """Return the orders that keep this run's samples from being used again."""
        return [lot.shelf.retirement(lot.wants) for lot in self._lots.values()]

    def _lot(self, settings: Settings, identity: Mapping[str, Any], store: Path, seed: int) -> _Lot:
        self.member.backend.settings_used(settings)
        description = keys.describe(identity, settings, seed)
        name = keys.shelf_key(description)
        return self._lots.setdefault(name, _Lot(settings, description, Shelf(store / name)))

    def _wants(self) -> Iterator[tuple[_Lot, str, _Want]]:
        return ((lot, *item) for lot in self._lots.values() for item in lot.wants.items())

    def _draw(self, title: str, quiet: bool) -> None:
        backend = self.member.backend
        todo = [(lot, key, want) for lot, key, want in self._wants() if want.missing()]
        flying: dict[Job, tuple[_Lot, str, _Want]] = {}

        def jobs() -> Iterator[Job]:
            for lot, key, want in todo:
                seed = keys.first_seed(lot.shelf.folder.name, key)
                job = Job(want.sheet.label, self._prompt(want), lot.settings, seed, want.missing())
                flying[job] = lot, key, want
                yield job

        with ExitStack() as stack:
            for lot in self._lots.values():
                lot.shelf.open({"member": self.member.name, **lot.description})
                stack.callback(lot.shelf.close)
            bar = stack.enter_context(_progress_bar(title, self.missing, quiet))
            done = 0
            bar.set_postfix_str(f"{done}/{len(todo)} questions")
            for job, number, sample in stack.enter_context(closing(backend.draw(jobs()))):
                lot, key, want = flying[job]
                if number == job.numbers[0]:
                    lot.shelf.note_applied(backend.settings_used(lot.settings))
                lot.shelf.add(key, number, sample)
                want.have[number] = sample
                if all(number in want.have for number in reversed(job.numbers)):
                    del flying[job]
                    done += 1
                    bar.set_postfix_str(f"{done}/{len(todo)} questions", refresh=False)
                    self._watch(want)
                bar.update()
        if self.missing:
            raise EttcError(f"{self.missing:,} samples never came; run again to draw them")

    def _prompt(self, want: _Want) -> Prompt:
        prompt = want.sheet.prompt()
        return replace(prompt, system=prompt.system or self.member.system)

    def _watch(self, want: _Want) -> None:
        self._variety.see([want.have[n] for n in range(want.count)], want.sheet.longest_option)


def _progress_bar(title: str, samples: int, quiet: bool) -> Any:
    layout = "{desc} {percentage:3.0f}%|{bar}|{postfix}, {rate_noinv_fmt}, {remaining} left"
    # No smoothing: a batch's samples finish in bursts.
    return tqdm(
        total=samples, desc=title, unit=" samples", bar_format=layout, smoothing=0, disable=quiet
    )
