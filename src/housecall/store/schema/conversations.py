"""Questions about runs, and their answers."""
