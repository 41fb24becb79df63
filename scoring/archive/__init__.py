"""Listing, search and the examination log of a directory of cases."""
