"""The two publications' experiments, as pieces of work that can run in any order and on any core."""
