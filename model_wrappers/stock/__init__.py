"""Any of the harness's own model wrappers, or a plug-in's, as an ensemble member."""

from .backend import StockBackend

__all__ = ["StockBackend"]
