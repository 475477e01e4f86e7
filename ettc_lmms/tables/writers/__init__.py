"""Tables as text. Each format's module has `write(results, tables) -> str`."""

FORMATS = {
    "table": "terminal",
    "json": "json_format",
    "csv": "csv_format",
    "markdown": "markdown",
    "latex": "latex",
}
"""Each format's module."""
