"""How a database of each released version becomes one of the next."""

import sqlite3
from collections.abc import Callable

Migration = Callable[[sqlite3.Connection], None]

# The first turns version 1 into 2, and so on: its tables, and the JSON in them. Those that are due run in one
# transaction, so none may commit. A new database is made from schema/ alone, so change that too.
MIGRATIONS: list[Migration] = []


def current_version() -> int:
    return 1 + len(MIGRATIONS)
