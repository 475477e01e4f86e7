"""The `ettc` model and the back ends that its members run on."""
