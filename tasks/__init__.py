"""The benchmarks as lmms-eval tasks. Imported at start-up, so it imports nothing."""
