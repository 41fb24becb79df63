"""Recorded charts: readers, measurement and automatic scores."""
