"""Scoring of one series: scales, sheet, rules, protocol, reference and narrative."""
