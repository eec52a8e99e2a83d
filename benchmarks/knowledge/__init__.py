"""Retrieval from a small handbook, by words alone and with embeddings."""
