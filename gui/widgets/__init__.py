"""Widgets that several workspaces share."""

import gui.app  # noqa: F401 (installs the exception guard before any widget class is defined)
