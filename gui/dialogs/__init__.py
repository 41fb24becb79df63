"""Dialogs shared by several workspaces or actions."""
