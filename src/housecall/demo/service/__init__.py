"""One instance of one service. It runs as its own process, so it imports nothing heavy."""
