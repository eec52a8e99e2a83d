"""Documents and lessons that agents consult."""
