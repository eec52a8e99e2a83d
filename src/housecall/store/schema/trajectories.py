"""The runs that agents share."""
