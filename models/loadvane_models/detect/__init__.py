"""Judging each step of a meter against what it should have read."""
