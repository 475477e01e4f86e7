"""Find what a reply finally commits to."""

import re
from collections.abc import Sequence


def extract(response: str, options: Sequence[str], *, lettered: bool = True) -> int | None:
    """Return the index of the option that the reply finally commits to, or None."""
    reply = response.rpartition("</think>")[2]
    if "<think>" in reply:
        return None
    said = re.split(r"(?i)answer(?: is|\W*:)|\\boxed", reply)[-1].strip(" \n*:.{}[]")
    marker = re.match(r"\(?([A-Z])\b", said)
    texts = [str(option).lower() for option in options]
    if said.lower() in texts and not (lettered and marker):
        return texts.index(said.lower())
    index = ord(marker[1]) - ord("A") if marker else len(options)
    return index if index < len(options) else None
