"""One module per command. Each has `add_options(parser)` and `run_command(options) -> Output`."""
