"""Views of an inspection: one digest, for a terminal, a ticket or a browser."""
