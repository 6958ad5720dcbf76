"""Repeat the published studies on a file, and tune a site."""
