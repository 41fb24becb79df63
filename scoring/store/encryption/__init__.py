"""Keys, and the encryption of files and directories."""
