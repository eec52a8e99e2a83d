"""Runs that worked, kept for any agent to follow."""
