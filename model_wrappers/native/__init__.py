"""Our own back end: any transformers chat model, sampled by the engine."""

from .backend import NativeBackend

__all__ = ["NativeBackend"]
