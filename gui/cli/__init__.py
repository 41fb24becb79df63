"""The command line: shared options and output. `commands` has one module per command."""
