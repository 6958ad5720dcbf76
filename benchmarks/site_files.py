"""Reads the folder of buildings that the forecasting benchmarks run on.

It holds `NAME.csv` for each site, with a `time` column in UTC, and `sites.json`, which gives for each NAME
its `meters`, `timezone`, `country`, `step` and `test_from`. Other columns are inputs.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from loadvane_models.forecast.options import ForecastOptions
from loadvane_models.series.calendar import Calendar
from loadvane_models.series.layout import Layout
from loadvane_models.training import train


class Site(NamedTuple):
    name: str
    layout: Layout
    steps: pd.DataFrame
    test_start: int

    def train(self, start: int, end: int, previous: bytes | None = None) -> bytes | None:
        """A model of rows `start` to `end` with default settings."""
        steps, unmasked = self.steps.iloc[start:end], pd.DataFrame()
        return train(
            self.layout, ForecastOptions(), steps, unmasked, seed=0, previous=previous, reselect=False
        ).model

    def truth(self, meter: str) -> pd.Series:
        """The readings, less the meter faults that no forecast should be judged on."""
        readings = self.steps[meter]
        return readings.where(readings.abs() <= 4 * readings.abs().quantile(0.9))


def read_sites(folder: Path, only: str = "") -> Iterator[Site]:
    for name, entry in json.loads((folder / "sites.json").read_text()).items():
        if only in name:
            step = pd.Timedelta(entry["step"])
            steps = pd.read_csv(folder / f"{name}.csv", index_col="time", parse_dates=True).asfreq(step)
            inputs = tuple(column for column in steps if column not in entry["meters"])
            layout = Layout(
                tuple(entry["meters"]),
                inputs,
                step.to_pytimedelta(),
                Calendar(entry["timezone"], entry["country"]),
                angles=tuple(column for column in inputs if column.endswith("_deg")),
                temperature=next((column for column in inputs if "temp" in column), None),
            )
            yield Site(
                name, layout, steps.astype(float), steps.index.searchsorted(pd.Timestamp(entry["test_from"]))
            )
