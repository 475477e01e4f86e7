"""Members on a vLLM engine, each in a process of its own."""

from .arguments import HARNESS_MODELS
from .backend import VllmBackend
from .installation import supports

__all__ = ["HARNESS_MODELS", "VllmBackend", "supports"]
