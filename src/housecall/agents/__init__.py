"""The things that decide."""
