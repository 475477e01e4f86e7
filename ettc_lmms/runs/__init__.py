"""Finished runs: the records that the harness leaves, and readers for them."""
