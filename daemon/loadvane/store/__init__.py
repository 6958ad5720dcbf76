"""The SQLite database, and the only SQL. Functions that write expect to be inside `transaction`."""
