"""Accuracy on labelled incidents, and speed: beside BARO, on large bundles, and of `--help`."""
