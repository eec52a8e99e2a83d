"""Models: their settings and wire formats."""
