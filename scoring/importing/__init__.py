"""Import of score sheets, batches and charts into cases."""
