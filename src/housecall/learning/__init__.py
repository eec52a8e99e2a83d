"""Corrections, Skill authoring and replay."""
