"""Replay a file through the pipeline, to show what the daemon would have done."""
