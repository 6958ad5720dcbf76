"""A building, a broker and the daemon, all on this machine."""
