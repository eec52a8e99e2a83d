"""Runs that agents share, and finding the steps of them that fit a situation."""
