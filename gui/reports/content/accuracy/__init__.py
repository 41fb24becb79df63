"""Content of the Accuracy workspace, shared by the GUI, the CLI and printed reports."""
