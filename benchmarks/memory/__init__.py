"""Does one agent do better with the runs of others? Measured on ALFWorld, and at scale."""
