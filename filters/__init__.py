"""Filters for any lmms-eval or lm-eval task: extraction, voting and ETTC."""
