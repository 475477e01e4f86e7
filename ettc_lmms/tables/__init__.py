"""The paper's tables as plain data, and writers for them."""
