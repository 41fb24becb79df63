"""Quality-control review: blind rescoring, comparison, the audit and the signed record."""
