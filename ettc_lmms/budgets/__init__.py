"""Sampling budgets: how many samples to draw, round by round, from the votes so far."""
