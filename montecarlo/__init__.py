"""Accuracy estimation for scoring methods: exact calculation, simulation and resampling."""
