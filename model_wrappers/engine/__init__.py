"""Many samples a prompt from a loaded transformers model, for about the price of one."""

from .architectures import supports
from .pictures import Pictures
from .request import Finished, Request
from .routing import generate

__all__ = ["Finished", "Pictures", "Request", "generate", "supports"]
