"""Batch scoring of a table or a directory of examinations."""
