"""Components of an interactive plot, which `gui.widgets.plots.figure_view` assembles."""
