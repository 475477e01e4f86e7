"""One HTML page for finished runs: the answer, the paper's tables and figures, every question."""
