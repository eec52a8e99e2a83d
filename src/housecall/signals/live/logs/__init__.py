"""Log sources, and the one way in which they are read when there is more than fits."""
