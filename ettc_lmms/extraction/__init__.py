"""From a reply to the option that it finally commits to."""

from ettc_lmms.extraction.options import clashes
from ettc_lmms.extraction.reply import extract

__all__ = ["clashes", "extract"]
