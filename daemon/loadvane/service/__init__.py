"""The daemon: it wires the threads, and stops them."""
