"""Diagnosis through a real Prometheus: the demo shop while it breaks, and a simulated fleet of 200 services."""
