"""Digital signing and password encryption of PDFs."""
