"""Signal filtering, reaction measurement and artifact detection."""
