"""Finds the steps that are most like a situation. It is a local cache: the database has all that it is made from."""
