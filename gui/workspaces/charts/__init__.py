"""Charts workspace: tracings, measurements and automatic scores."""
