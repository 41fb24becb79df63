"""Utilities shared by all layers: errors, progress, formatting, intervals and file access."""
