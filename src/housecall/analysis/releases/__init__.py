"""Compare a new version with the old. `study.py` is the pipeline."""
