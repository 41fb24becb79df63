"""Report content for reviews, comparisons, audits and the unit overview."""
