"""Voice and face measures, for research only. No polygraph result or report uses them."""
