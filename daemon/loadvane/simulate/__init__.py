"""Simulated buildings, for the demo, the tests and the benchmarks."""
