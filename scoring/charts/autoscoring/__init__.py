"""Computer scoring: OSS-3 and suggested ESS scores."""
