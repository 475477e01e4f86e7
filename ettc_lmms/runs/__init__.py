"""Finished runs: the records that the harness leaves, and readers for them."""

from ettc_lmms.runs.experiment import Experiment
from ettc_lmms.runs.reading import read
from ettc_lmms.runs.source import Hints

__all__ = ["Experiment", "Hints", "read"]
