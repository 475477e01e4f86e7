"""A thought that the chat template opens, and so belongs to every sample of the prompt."""

import re

PROMPT_TAIL = 8
"""How many of a prompt's last tokens to decode for `open_thought`."""

_OPEN = re.compile(r"<think>\s*\Z")


def open_thought(prompt: str) -> str:
    """Return the `<think>` tag that ends a prompt, with the space after it, or ""."""
    found = _OPEN.search(prompt)
    return found[0] if found else ""
