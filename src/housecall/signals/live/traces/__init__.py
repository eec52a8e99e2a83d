"""Trace stores and trace files, read as whole traces."""
