"""The questions of tasks that are not ours."""

import hashlib
import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from PIL.Image import Image

from ettc_lmms.errors import EttcError
from ettc_lmms.runs.formats.prompt_options import options_in
from ettc_lmms.sampling.jobs import Prompt
from ettc_lmms.sampling.settings import SAMPLES
from ettc_lmms.sampling.sheet import Sheet
from ettc_lmms.selection import select
from ettc_lmms.store.keys import prompt_key

from .verbatim import Original, TaskPrompt

_UNSAMPLED = {
    "loglikelihood": "asks for likelihoods, which cannot be sampled",
    "multiple_choice": "asks for likelihoods, which cannot be sampled",
    "generate_until_multi_round": "has several rounds, and --model ettc samples one",
    "generate_until_agentic": "is agentic, and --model ettc samples one round",
}
_SAMPLING = ("temperature", "do_sample", "top_k", "top_p", "num_beams", "n", "seed")
_KEPT = ("max_new_tokens", "max_tokens", "repetition_penalty")


def refusal(task: str, kind: str) -> EttcError:
    """Say why a task's kind of request gets no answer."""
    return EttcError(f"{task} {_UNSAMPLED.get(kind, f'asks for {kind}, which cannot be sampled')}")


def adopt(task: Any, wrapper: str | None) -> None:
    """Refuse a task that cannot be sampled. Give it the prompts that it keeps for `wrapper`."""
    if task.OUTPUT_TYPE != "generate_until":
        raise refusal(task.config.task, task.OUTPUT_TYPE)
    if wrapper and hasattr(task, "_prepare_model_specific_config"):
        task.model_name = wrapper
        task._prepare_model_specific_config()


class Question:
    """A chat request, with its sheet and the key of its prompt. Creating one checks its media.

    Args:
        overrides: The command line's `gen_kwargs`, which the request holds mixed with the task's.
        one_sample: Whether `--repeats 1` was given.
    """

    def __init__(
        self, request: Any, dataset: Any, overrides: Mapping[str, Any], one_sample: bool
    ) -> None:
        context, doc_to_messages, gen_kwargs, doc_id, self.task, split = request.args
        task, label = doc_to_messages.__self__, f"{self.task} doc {doc_id}"
        self._label, self._repeats = label, request.repeats
        self._votes_itself = all(
            getattr(chain.filters[0], "reads_ensembles", False) for chain in task._filters
        )
        others = {k: v for k, v in gen_kwargs.items() if k not in (*_SAMPLING, *_KEPT)}
        self._original = Original(task, dataset[split], doc_id, context, others)

        system, parts = _turn(messages := self._original.messages(), label)
        if all(isinstance(part, str) for part in parts):
            self._original = replace(self._original, fixed=messages)
        self._text = "\n".join(part for part in parts if isinstance(part, str))
        if task.config.doc_to_messages and task.config.doc_to_visual:  # two views of the doc
            parts += self._original.visuals() or []
        seen = [_digest(part) if isinstance(part, Image | Path) else str(part) for part in parts]
        self.key = prompt_key(Prompt((*seen, context, repr(sorted(others.items()))), system))

        own = gen_kwargs.keys() - {"until"} if self._votes_itself else _KEPT
        samples = request.repeats if self._votes_itself or request.repeats > 1 else SAMPLES
        self.sheet = Sheet(
            label,
            self._prompt,
            1 if one_sample else samples,
            {name: value for name, value in gen_kwargs.items() if name in own},
            overrides,
            longest_option=max(map(len, options_in(self._text)), default=0),
        )

    def responses(self, rule: str) -> list[Any]:
        """Return what each repeat gets: the selected response, or for our filters a sample."""
        if self._votes_itself:
            return by_repeat(self.sheet)
        texts = {
            member: [sample.text for sample in entry.samples]
            for member, entry in self.sheet.entries.items()
        }
        return [select(self._label, self._text, texts, rule)] * self._repeats

    def tally(self, rule: str) -> dict[str, Any]:
        """Describe how it was answered, for the results file."""
        members = {
            name: {**each.about, "reused": each.reused, "drawn": len(each.samples) - each.reused}
            for name, each in self.sheet.entries.items()
        }
        about = {"task": self.task, "questions": 1, "samples": self.sheet.samples}
        return {**about, "rule": None if self._votes_itself else rule, "members": members}

    def _prompt(self) -> Prompt:
        system, parts = _turn(self._original.messages(), self._label)
        encoded = tuple(part if isinstance(part, str) else _encoded(part) for part in parts)
        return TaskPrompt(encoded, system, original=self._original, task_system=system)


def by_repeat(sheet: Sheet) -> list[Any]:
    """Return for each sample number the one member's text, or a list of all members' texts."""
    columns = zip(*(entry.samples for entry in sheet.entries.values()), strict=True)
    rows = [[sample.text for sample in column] for column in columns]
    return [row[0] if len(row) == 1 else row for row in rows]


def totals(tallies: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Add up the tallies of each task."""
    tasks: dict[str, Any] = {}
    for tally in tallies:
        if (total := tasks.setdefault(tally["task"], tally)) is not tally:
            total["questions"] += tally["questions"]
            for name, member in tally["members"].items():
                for count in ("reused", "drawn"):
                    total["members"][name][count] += member[count]
    return tasks


def _turn(messages: list[dict[str, Any]], label: str) -> tuple[str, list[str | Image | Path]]:
    """Return the system prompt and the user's texts and pictures."""
    turns = {
        message["role"]: [{"type": "text", "text": content}]
        if isinstance(content, str)
        else content
        for message in messages
        for content in [message["content"]]
    }
    if len(turns) != len(messages) or turns.keys() - {"system"} != {"user"}:
        raise EttcError(f"{label} is a conversation, and --model ettc takes one user turn")
    system = "".join(item.get("text", "") for item in turns.get("system", ()))
    return system, [_part(item, label) for item in turns["user"]]


def _part(item: Mapping[str, Any], label: str) -> str | Image | Path:
    if item["type"] == "text":
        return str(item["text"])
    if item["type"] != "image":
        raise EttcError(f"{label} holds video or audio, and --model ettc takes text and images")
    if isinstance(picture := item["url"], Image):
        return picture
    if not isinstance(picture, str | Path) or not Path(picture).is_file():
        raise EttcError(f"{label}: there is no image file {str(picture)[:200]!r}")
    return Path(picture)


def _digest(picture: Image | Path) -> bytes:
    """Identify a picture without encoding it, which takes ten times as long."""
    if isinstance(picture, Path):
        return picture.read_bytes()
    about = picture.mode, picture.size, picture.getpalette(), picture.info.get("transparency")
    return repr(about).encode() + hashlib.sha256(picture.tobytes()).digest()


def _encoded(picture: Image | Path) -> bytes:
    if isinstance(picture, Path):
        return picture.read_bytes()
    if picture.mode in ("CMYK", "YCbCr"):  # which PNG cannot hold
        picture = picture.convert("RGB")
    picture.save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()
