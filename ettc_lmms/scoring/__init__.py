"""From votes to answers and scores."""
