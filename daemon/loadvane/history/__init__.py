"""Put history into the store, correct it, and get it out again."""
