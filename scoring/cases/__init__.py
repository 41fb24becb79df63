"""The case model, its history and its finalization."""
