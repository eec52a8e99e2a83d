"""Corrections, remembered cases and lessons."""
