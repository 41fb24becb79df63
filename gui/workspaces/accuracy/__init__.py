"""Accuracy workspace, which shows the error rates of a set of cutscores."""
