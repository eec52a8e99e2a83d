"""The memory's outcomes and trained rankers."""
