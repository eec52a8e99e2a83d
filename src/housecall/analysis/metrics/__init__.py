"""Metric series: what each measures, when they changed, and by how much."""
