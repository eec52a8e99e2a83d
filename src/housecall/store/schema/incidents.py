"""Alerts, incidents and their journal."""
