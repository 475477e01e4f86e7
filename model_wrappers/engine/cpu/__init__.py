"""Faster kernels for the same arithmetic on x86 CPUs."""

from .tuning import has_fast_bfloat16, tune_for_cpu

__all__ = ["has_fast_bfloat16", "tune_for_cpu"]
