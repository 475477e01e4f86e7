"""VLMEvalKit's messages as prompts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ettc_lmms.errors import EttcError
from ettc_lmms.sampling.jobs import Prompt
from ettc_lmms.store.keys import prompt_key


@dataclass(frozen=True, eq=False)
class Question:
    """A message, and what VLMEvalKit's own models may build their own message from.

    Attributes:
        name: The name of its data set, by which many of them reword a prompt.
        dataset: That data set, where it is known.
        row: The question's position in it.
    """

    message: Sequence[Mapping[str, Any]]
    name: str | None
    dataset: Any = None
    row: int = 0

    @property
    def label(self) -> str:
        """Its name in error messages."""
        if self.dataset is None:
            return f"the question {self.text[:40]!r}"
        return f"{self.name} index {self.dataset.data['index'].iloc[self.row]}"

    @property
    def text(self) -> str:
        """All that it says in words."""
        return "\n".join(item["value"] for item in self.message if item["type"] == "text")

    def prompt(self) -> "KitPrompt":
        """Read its pictures."""
        if kinds := {item["type"] for item in self.message} - {"text", "image"}:
            raise EttcError(f"{self.label} holds {kinds.pop()}, and ETTC takes text and images")
        parts = tuple(
            item["value"] if item["type"] == "text" else Path(item["value"]).read_bytes()
            for item in self.message
        )
        return KitPrompt(parts, question=self)

    def key(self) -> str:
        """Identify it in the store."""
        prompt = self.prompt()
        return prompt_key(replace(prompt, parts=(*prompt.parts, self.name or "")))

    def message_for(self, model: Any) -> Any:
        """Return what VLMEvalKit's runner would give to one of its own models."""
        if self.dataset is not None and hasattr(model, "use_custom_prompt"):
            if hasattr(model, "set_dump_image"):
                model.set_dump_image(self.dataset.dump_image)
            forced = getattr(self.dataset, "force_use_dataset_prompt", False)
            if not forced and model.use_custom_prompt(self.name):
                return model.build_prompt(self.dataset.data.iloc[self.row], dataset=self.name)
        return [dict(item) for item in self.message]  # Models change theirs.


@dataclass(frozen=True, kw_only=True)
class KitPrompt(Prompt):
    """A prompt that knows its source."""

    question: Question
