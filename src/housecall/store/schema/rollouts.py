"""Releases that a controller asks about."""
