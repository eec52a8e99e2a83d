"""A real Prometheus and a real Alertmanager for the running shop."""
