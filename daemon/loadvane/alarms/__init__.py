"""The lifecycle of alarms, their wording and their cost. Nothing here does I/O or reads the clock."""
