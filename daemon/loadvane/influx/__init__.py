"""Writing to and reading from InfluxDB 1, 2 and 3."""
