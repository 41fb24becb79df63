"""Report content for each result: text, tables and figures. Independent of Qt."""
