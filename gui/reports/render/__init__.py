"""Renderers of report content to terminal text, PDF, spreadsheets and images. Does not use Qt."""
