"""Case data that is stored in the user directory."""
