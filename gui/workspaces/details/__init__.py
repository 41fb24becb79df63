"""The Details workspace."""
