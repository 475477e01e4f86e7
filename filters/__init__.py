"""Filters for any lmms-eval task: extraction, voting and ETTC."""
