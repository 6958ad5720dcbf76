"""Runs the models, whose libraries are too large for the resident process."""
