"""Readings, steps and the calendar."""
