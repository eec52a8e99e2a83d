"""Typed records, errors, redaction and time: what every other package shares."""
