"""Widgets that display chart tracings. They are imported only when a chart is shown."""
