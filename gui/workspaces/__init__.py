"""Workspaces of the main window, one per subpackage."""
