"""Choosing inputs and the number of clusters."""
