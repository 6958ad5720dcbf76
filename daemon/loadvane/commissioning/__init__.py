"""Find out what a broker carries, write settings for it, and try them."""
