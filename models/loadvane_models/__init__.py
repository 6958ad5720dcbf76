"""Arrays in, arrays out: no network, files, clock or logging."""
