"""Housecall: a self-hosted on-call agent."""
