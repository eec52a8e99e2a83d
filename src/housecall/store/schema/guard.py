"""Approvals, locks and what was changed."""
