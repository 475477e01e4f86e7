"""What a question's options look like to the extractor."""

import re
from collections.abc import Sequence


def clashes(options: Sequence[str]) -> bool:
    """Tell whether an option's text could be taken for a marker."""
    return any(re.fullmatch(r"\W*[A-Za-z]\W*", str(option)) for option in options)
