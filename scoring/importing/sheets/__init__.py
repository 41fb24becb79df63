"""Parsing of users' score sheets from text grids into examinations, and their export."""
