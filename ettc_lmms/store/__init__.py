"""The sample store: no sample is paid for twice. docs/formats.md specifies its files."""
