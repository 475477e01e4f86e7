"""What a run shows beyond its scores: intervals, tests, and the rest of the paper's analyses."""
