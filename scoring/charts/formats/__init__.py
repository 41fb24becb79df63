"""Readers and writers of chart files."""
