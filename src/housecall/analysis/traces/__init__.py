"""Spans: where the time goes, where errors start, and who is called."""
