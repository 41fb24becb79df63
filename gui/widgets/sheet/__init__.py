"""Widgets that edit, show and preview score sheets."""
