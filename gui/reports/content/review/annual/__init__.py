"""The unit's annual report: summary text followed by supporting tables."""
