"""The views of a verdict on a release."""
