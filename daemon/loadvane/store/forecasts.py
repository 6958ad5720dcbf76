"""One-step forecasts, which are never revised, and the latest 24-hour outlook."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pandas as pd

from loadvane.store.database import Database
from loadvane.store.spool import mark_unsent

MODELS = ("blend", "ga_tcn", "cluster_ensemble", "profile")


class Issued(NamedTuple):
    time: int
    blend: float
    lower: float
    upper: float
    ga_tcn: float | None
    cluster_ensemble: float | None
    profile: float | None


class Expected(NamedTuple):
    """The reference for sustained deviations, which is known once the step has been judged."""

    time: int
    expected: float
    expected_lower: float
    expected_upper: float


class Outlook(NamedTuple):
    time: int
    forecast: float
    lower: float
    upper: float
    has_weather: bool  # whether a forecast of the temperature went into it


def add_forecasts(db: Database, point: int, issued: Sequence[Issued], expected: Sequence[Expected]) -> None:
    db.executemany(
        f"""INSERT OR IGNORE INTO forecasts (point, {", ".join(Issued._fields)})
            VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
        ((point, *row) for row in issued),
    )
    db.executemany(
        """UPDATE forecasts SET expected = ?3, expected_lower = ?4, expected_upper = ?5
           WHERE point = ?1 AND time = ?2 AND expected IS NULL""",
        ((point, *row) for row in expected),
    )
    if times := [row.time for rows in (issued, expected) for row in rows]:
        mark_unsent(db, "forecasts", [(point, min(times), max(times))])


def forecasts_between(db: Database, point: int, start: int, end: int) -> pd.DataFrame:
    """Indexed by UTC time, with the other fields of `Issued` and `Expected` as columns."""
    columns = Issued._fields + Expected._fields[1:]
    rows = db.execute(
        f"""SELECT {", ".join(columns)} FROM forecasts
            WHERE point = ? AND time >= ? AND time < ? ORDER BY time""",
        (point, start, end),
    )
    table = pd.DataFrame(rows.fetchall(), columns=list(columns), dtype=float)
    return table.set_index(pd.to_datetime(table.pop("time").astype("int64"), unit="ms", utc=True))


def replace_outlook(db: Database, point: int, rows: Iterable[Outlook]) -> None:
    db.execute("DELETE FROM outlooks WHERE point = ?", (point,))
    db.executemany("INSERT INTO outlooks VALUES (?, ?, ?, ?, ?, ?)", ((point, *row) for row in rows))


def outlook_of(db: Database, point: int) -> list[Outlook]:
    rows = db.execute("SELECT * FROM outlooks WHERE point = ? ORDER BY time", (point,))
    return [
        Outlook(time, value, lower, upper, bool(weather)) for _, time, value, lower, upper, weather in rows
    ]
