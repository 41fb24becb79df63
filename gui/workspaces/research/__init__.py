"""The Research workspace: estimates of out-of-sample accuracy."""
