"""Sheets for the requests of tasks that are not ours."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PIL.Image import Image

from ettc_lmms.errors import EttcError
from ettc_lmms.sampling.jobs import Prompt
from ettc_lmms.sampling.sheet import Sheet


def sheet_for(request: Any, task_dict: Mapping[str, Any]) -> Sheet:
    """Describe a chat request."""
    _, doc_to_messages, gen_kwargs, doc_id, task, split = request.args
    label = f"{task} doc {doc_id}"

    def prompt() -> Prompt:
        return _prompt(doc_to_messages(task_dict[task][split][doc_id]), label)

    # The harness's chat wrappers ignore `until`, whose default would end a reply at a blank line.
    return Sheet(label, prompt, request.repeats, {**gen_kwargs, "until": ()})


def reads_ensembles(request: Any) -> bool:
    """Whether each of the task's filter chains starts with one of ours."""
    chains = request.args[1].__self__._filters
    return all(getattr(chain.filters[0], "reads_ensembles", False) for chain in chains)


def _prompt(messages: list[dict[str, Any]], label: str) -> Prompt:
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
    return Prompt(tuple(_part(item, label) for item in turns["user"]), system)


def _part(item: Mapping[str, Any], label: str) -> str | bytes:
    if item["type"] == "text":
        return str(item["text"])
    if item["type"] != "image":
        raise EttcError(f"{label} holds {item['type']}, and --model ettc takes text and images")
    if not isinstance(picture := item["url"], Image):
        return Path(picture).read_bytes()
    if picture.mode in ("CMYK", "YCbCr"):  # which PNG cannot hold
        picture = picture.convert("RGB")
    picture.save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()
