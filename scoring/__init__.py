"""Polygraph scoring, case storage and review, independent of the user interface."""
