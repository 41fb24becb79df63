"""Figure layout, and vector drawing of figures for print."""
