"""Each benchmark's rows as Questions."""

from .benchmark import Benchmark
from .catalog import BENCHMARKS, WHOLE_SPLITS, load
from .questions import Questions

__all__ = ["BENCHMARKS", "WHOLE_SPLITS", "Benchmark", "Questions", "load"]
