"""From the broker's messages to stored readings."""
