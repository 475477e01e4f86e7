"""The `ettc` model: its members, and drawing from them through the store."""
