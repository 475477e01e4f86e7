"""Who is who across runs: the same samples count once, and different ones are kept apart."""

from array import array
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ettc_lmms.runs.run import Run


@dataclass(frozen=True, eq=False)
class Appearance:
    """A name in one run."""

    run: Run
    name: str

    @property
    def hashes(self) -> Mapping[str, "array[int]"]:
        """By question id, a hash of each response."""
        return self.run.hashes[self.name]

    @property
    def facts(self) -> Mapping[str, Any]:
        """What the run's header says of this member."""
        facts: Mapping[str, Any] = self.run.source.header.get("members", {}).get(self.name, {})
        return facts

    @cached_property
    def origin(self) -> dict[str, Any]:
        """All that determines its samples, or nothing where the run does not say."""
        if not self.facts.get("identity"):
            return {}
        return {
            **self.facts["identity"],
            **(self.facts.get("settings") or {}),
            "seed": self.facts.get("seed"),
            **{key: self.run.source.header.get(key) for key in ("prompt", "system")},
        }

    @cached_property
    def rank(self) -> tuple[int, int, str]:
        """Higher with more questions, then with more samples, then for a later run."""
        samples = sum(map(len, self.hashes.values()))
        return len(self.run.records), samples, str(self.run.source.header.get("date", ""))

    def repeats(self, other: "Appearance") -> bool:
        """Whether, on each question that both have, one's samples begin with the other's."""
        pairs = ((mine, other.hashes.get(id, mine)) for id, mine in self.hashes.items())
        return all(a[: len(b)] == b[: len(a)] for a, b in pairs)

    def is_also(self, other: "Appearance") -> bool:
        """Whether both are one member."""
        if self.run is other.run:
            return False
        if not (self.origin and other.origin):
            return self.name == other.name and self.repeats(other)
        if self.name == other.name and self.origin == other.origin:
            return True
        # Renamed, or rerun with an argument that changed nothing. Unanimous samples prove nothing.
        related = self.name == other.name or self.origin == other.origin
        shared = (mine[: len(other.hashes.get(id, ()))] for id, mine in self.hashes.items())
        return related and any(len(set(each)) > 1 for each in shared) and self.repeats(other)


@dataclass(eq=False)
class Member:
    """A member and its appearances, fullest first. A question's samples come from one of them."""

    name: str
    appearances: list[Appearance]

    @cached_property
    def asked(self) -> set[str]:
        """The ids of the questions in its runs."""
        return set().union(*(each.run.records for each in self.appearances))


def identify(runs: Sequence[Run]) -> tuple[list[Member], list[str]]:
    """Return the members of these runs, under distinct names, and notes on what was decided."""
    listed = [Appearance(run, name) for run in runs for name in run.hashes]
    members: list[Member] = []
    for each in sorted(listed, key=lambda each: each.rank, reverse=True):
        same = next((m for m in members if all(map(each.is_also, m.appearances))), None)
        if same:
            same.appearances.append(each)
        else:
            members.append(Member(each.name, [each]))
    members.sort(key=lambda member: listed.index(member.appearances[0]))
    notes = [_repeated(member) for member in members if len(member.appearances) > 1]
    kept = []
    for member in members:
        fuller = next(
            (m for m in members if m.name == member.name and m.asked > member.asked), None
        )
        if fuller:
            notes.append(
                f"The {len(member.asked):,}-question run of {member.name} "
                f"({_mark(member, [member, fuller])}) is left out: its samples differ from those "
                f"of its {len(fuller.asked):,}-question run."
            )
        else:
            kept.append(member)
    for name, count in Counter(member.name for member in kept).items():
        if count > 1:
            notes.append(_set_apart([member for member in kept if member.name == name]))
    return kept, notes


def _repeated(member: Member) -> str:
    best, *others = member.appearances
    aliases = "".join(sorted({f" (also as {e.name})" for e in others if e.name != best.name}))
    start = f"{member.name} is in {len(member.appearances)} runs{aliases}"
    used = f"each question's samples count once, from {best.run.source.path.name} where it has them"
    if any(each.origin != best.origin for each in others if each.origin and best.origin):
        return f"{start} with different settings but the very same responses; {used}."
    if all(map(best.repeats, others)):
        return f"{start}; {used}."
    return f"{start} with the same settings but different responses; {used}."


def _set_apart(namesakes: Sequence[Member]) -> str:
    """Rename members that share a name, and say so."""
    name = namesakes[0].name
    marks = [_mark(member, namesakes) for member in namesakes]
    if len(set(marks)) < len(marks):
        marks = [str(member.appearances[0].run.source.path) for member in namesakes]
    for member, mark in zip(namesakes, marks, strict=True):
        member.name = f"{name} ({mark})"
    return (
        f"Runs hold different samples under the name {name}, so they are scored as "
        f"{len(namesakes)} members: {', '.join(member.name for member in namesakes)}. "
        "Give one run, or choose with --members, to score one of them."
    )


def _mark(member: Member, namesakes: Sequence[Member]) -> str:
    """Tell a member from its namesakes: by what differs if that is short, else by its file."""
    mine = member.appearances[0]
    origins = [each.appearances[0].origin for each in namesakes]
    mark = ", ".join(
        f"{key} {value}"
        for key, value in mine.origin.items()
        if any(origin.get(key) != value for origin in origins)
    )
    return mark if 0 < len(mark) <= 40 else mine.run.source.path.name
