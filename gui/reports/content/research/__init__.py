"""Report content for classifier validation, the optimism simulation and voice and face cues."""
