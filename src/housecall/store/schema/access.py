"""Tokens, sessions and the audit log."""
