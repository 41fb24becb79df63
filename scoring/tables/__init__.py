"""Reading and writing of CSV files and workbooks, with no polygraph-specific logic."""
