"""Each benchmark's rows as Questions."""

from .benchmark import Benchmark
from .catalog import BENCHMARKS, load
from .questions import Questions

__all__ = ["BENCHMARKS", "Benchmark", "Questions", "load"]
