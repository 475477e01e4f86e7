"""Text from models and users, made safe to show."""


def printable(text: str) -> str:
    """Keep text on one line, and spell out the characters that would steer a terminal."""
    line = " ".join(text.split())
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
