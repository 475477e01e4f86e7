"""A user's own benchmark, described by a short YAML file."""
