"""The weather forecast. The weather that has been is stored as readings."""

from collections.abc import Mapping

import pandas as pd

from loadvane.clock import HOUR
from loadvane.store.database import Database


def replace_temperature_forecast(db: Database, site: str, celsius: Mapping[int, float]) -> None:
    db.execute("DELETE FROM temperature_forecasts WHERE site = ?", (site,))
    db.executemany(
        "INSERT INTO temperature_forecasts VALUES (?, ?, ?)", ((site, *row) for row in celsius.items())
    )


def temperature_forecast(db: Database, site: str, index: pd.DatetimeIndex) -> "pd.Series[float]":
    """In degrees Celsius at each of the times, and NaN where it is not known."""
    by_hour = dict(db.execute("SELECT time, celsius FROM temperature_forecasts WHERE site = ?", (site,)))
    hours = index.to_numpy("datetime64[ms]").astype("int64") // HOUR * HOUR
    return pd.Series([by_hour.get(hour) for hour in hours.tolist()], index=index, dtype=float)


def first_reading_time(db: Database, site: str) -> int | None:
    """How far back the site's weather is wanted."""
    first: int | None = db.execute(
        "SELECT min((SELECT min(time) FROM readings WHERE point = points.id)) FROM points WHERE site = ?",
        (site,),
    ).fetchone()[0]
    return first
