"""Versions of Skills, and proposed edits."""
