"""A stock wrapper as a member gets a stock task's question as it would without the ensemble.

That is the task's own pictures and stop strings, and the text meant for its kind of wrapper.
"""

import weakref
from collections.abc import Iterator, Mapping, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

from ettc_lmms.sampling.jobs import Drawn, Prompt

from ..stock import StockBackend
from ..stock.one_by_one import draw_one_by_one
from ..stock.requests import Doc


@dataclass(frozen=True, eq=False)
class Original:
    """A task's question.

    Attributes:
        context: The text for simple wrappers.
        gen_kwargs: The task's, other than sampling settings. Each wrapper reads them its own way.
        fixed: A text task's messages, which would have other few-shot examples each time.
    """

    task: Any
    docs: Any
    doc_id: int
    context: str
    gen_kwargs: Mapping[str, Any]
    fixed: Any = None

    def messages(self) -> Any:
        """Return the conversation for chat wrappers."""
        return deepcopy(self.fixed) or self.task.doc_to_messages(self.docs[self.doc_id])

    def visuals(self) -> Any:
        """Return the pictures for simple wrappers."""
        return self.task.doc_to_visual(self.docs[self.doc_id])


@dataclass(frozen=True, kw_only=True)
class TaskPrompt(Prompt):
    """A prompt that knows its source. A `system` other than `task_system` is the member's."""

    original: Original
    task_system: str


class VerbatimBackend(StockBackend):
    """Puts the task's question in the place of each request that was made from one."""

    def _sample(self, lm: Any, docs: Iterator[Doc]) -> Iterator[Drawn]:
        """Leave a task's greedy answers to the wrapper: our engine rounds 16-bit sums otherwise."""
        for exact, alike in groupby(docs, _is_greedy_task):
            yield from (draw_one_by_one if exact else super()._sample)(lm, alike)

    def _build(self) -> Any:
        lm = super()._build()
        # A strong reference would keep the wrapper in memory while the next member loads.
        lm.generate_until = partial(_generate_until, weakref.ref(lm))
        return lm


def _is_greedy_task(doc: Doc) -> bool:
    return isinstance(doc.job.prompt, TaskPrompt) and doc.job.settings.greedy


def _generate_until(reference: Any, requests: Sequence[Any]) -> Any:
    lm = reference()
    return type(lm).generate_until(lm, [_restored(request, lm) for request in requests])


def _restored(request: Any, lm: Any) -> Any:
    doc_id, task, split = where = request.args[3:]
    prompt = lm.task_dict[task][split][doc_id].job.prompt
    if not isinstance(prompt, TaskPrompt):
        return request
    original, ours = prompt.original, request.args[1 if lm.is_simple else 2]
    gen_kwargs = {**deepcopy(original.gen_kwargs), **ours}
    gen_kwargs["until"] = ours["until"] or copy(original.gen_kwargs.get("until", []))
    system = prompt.system if prompt.system != prompt.task_system else ""
    restored = copy(request)
    if lm.is_simple:
        context = f"{system}\n\n{original.context}" if system else original.context
        restored.arguments = (context, gen_kwargs, _visuals, *where)
    else:
        restored.arguments = (original.context, _messages, gen_kwargs, *where)
    return restored


def _visuals(doc: Any) -> Any:
    return doc.job.prompt.original.visuals()


def _messages(doc: Any) -> Any:
    prompt = doc.job.prompt
    system = {"role": "system", "content": [{"type": "text", "text": prompt.system}]}
    return [system] * (prompt.system != prompt.task_system) + prompt.original.messages()
