"""Alerts into incidents, and what follows from them."""
