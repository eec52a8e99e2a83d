"""Learned parts that several packages share."""
