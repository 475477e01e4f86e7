"""Members behind an OpenAI-compatible server."""

from .arguments import HARNESS_MODELS
from .backend import ServerBackend

__all__ = ["HARNESS_MODELS", "ServerBackend"]
