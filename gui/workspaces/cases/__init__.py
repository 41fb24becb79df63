"""Cases workspace: the case list and the resolution of conflicting copies."""
