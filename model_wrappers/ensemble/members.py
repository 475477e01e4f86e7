"""From the items of `members=` to back ends. Nothing here loads a model."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ettc_lmms.errors import EttcError, blaming
from ettc_lmms.sampling.jobs import Backend
from ettc_lmms.sampling.names import member_name

from .. import server, vllm_engine
from ..vlmevalkit.member import KitBackend
from .checkpoints import Options
from .configs import Config, read_configs
from .presets import PRESETS, Checkpoint
from .verbatim import VerbatimBackend

_CONFIG_SUFFIXES = (".yaml", ".yml", ".json")
_KIT = "vlmeval"


@dataclass(frozen=True)
class Member:
    """A named back end, with its config's own `gen_kwargs`, system prompt and `model`."""

    name: str
    backend: Backend
    gen_kwargs: Mapping[str, Any] = field(default_factory=dict)
    system: str = ""
    wrapper: str | None = None


def resolve(model_args: Mapping[str, Any], device: str | None, rows: int | None) -> list[Member]:
    """Return the members that `--model ettc` was given, under names that differ."""
    members = list(_members(model_args, device, rows, {}, ()))
    seen: Counter[str] = Counter()
    for i, member in enumerate(members):
        seen[member.name] += 1
        if seen[member.name] > 1:
            members[i] = replace(member, name=f"{member.name}#{seen[member.name]}")
    return members


def _members(
    model_args: Mapping[str, Any],
    device: str | None,
    rows: int | None,
    env: Mapping[str, str],
    within: Sequence[Path],
) -> Iterator[Member]:
    """`env` is what the ensembles' own config files set, and `within` those files."""
    arguments = dict(model_args)
    items = [str(arguments.pop("pretrained"))] if "pretrained" in arguments else []
    if "members" in arguments:
        items += str(arguments.pop("members")).split("+")
    if not items:
        raise EttcError("--model ettc needs --model_args pretrained=MODEL or members=A+B")
    options = Options(arguments, device, rows, {**os.environ, **env})
    for item in map(str.strip, items):
        path = Path(item).expanduser()
        with blaming(f"member {item!r}"):
            if item.startswith(f"{_KIT}:"):
                name = item.partition(":")[2]
                yield Member(member_name({}, name), KitBackend({"name": name}, env))
                continue
            if item not in PRESETS and path.is_file():
                yield from _from_file(path, device, rows, env, within)
                continue
            for checkpoint in PRESETS.get(item) or [_checkpoint(item, path)]:
                yield Member(member_name({}, checkpoint.pretrained), options.backend(checkpoint))
    options.require_used()


def _checkpoint(item: str, path: Path) -> Checkpoint:
    if item and path.is_dir():
        return Checkpoint(str(path.absolute()))
    if item.endswith(_CONFIG_SUFFIXES) or item.startswith((".", "/", "~")):
        raise EttcError("there is no such file or folder")
    if "/" not in item:
        presets = ", ".join(get_close_matches(item, PRESETS, 1) or PRESETS)
        raise EttcError(f"it is no file, folder, Hub id (owner/name) or preset ({presets})")
    return Checkpoint(item)


def _from_file(
    path: Path, device: str | None, rows: int | None, env: Mapping[str, str], within: Sequence[Path]
) -> Iterator[Member]:
    if path.resolve() in within:
        raise EttcError("it lists itself as a member")
    for entry in read_configs(path):
        config = replace(entry, env={**env, **entry.env})
        if config.model == "ettc":
            inside = (*within, path.resolve())
            place = device or config.device
            members = list(_members(config.model_args, place, rows, config.env, inside))
        else:
            name = member_name(config.model_args, path.stem)
            members = [Member(name, _backend(config, device), wrapper=config.model)]
        for member in members:
            gen_kwargs = {**member.gen_kwargs, **config.gen_kwargs}
            system = config.system_instruction or member.system
            yield replace(member, gen_kwargs=gen_kwargs, system=system)


def _backend(config: Config, device: str | None) -> Backend:
    env = {**os.environ, **config.env}
    if config.model in server.HARNESS_MODELS:
        return server.ServerBackend(config.model_args, env)
    if config.model in vllm_engine.HARNESS_MODELS:
        return vllm_engine.VllmBackend(config.model_args, env)
    if config.model == _KIT:
        return KitBackend(config.model_args, config.env)
    return VerbatimBackend(
        config.model,
        config.model_args,
        force_simple=config.force_simple,
        batch_size=config.batch_size,
        device=device or config.device,
        env=config.env,
    )
