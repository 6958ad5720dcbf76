"""Made-up buildings for the forecasters' tests."""

from datetime import timedelta

import numpy as np
import pandas as pd

from loadvane_models.forecast.options import EnsembleOptions, ForecastOptions, GaTcnOptions
from loadvane_models.series.calendar import Calendar
from loadvane_models.series.layout import Layout
from loadvane_models.training import train

BERLIN = Calendar("Europe/Berlin", "DE")
LONE = Layout(("main",), calendar=BERLIN)
WEATHERED = Layout(
    ("main", "cooling"), ("outdoor", "wind"), calendar=BERLIN, angles=("wind",), temperature="outdoor"
)
QUICK = ForecastOptions(
    GaTcnOptions(epochs=4), EnsembleOptions(clusters=1, xgboost_trees=30, xgboost_rate=0.3)
)


def office(days, end="2026-09-26", calendar=BERLIN, step=timedelta(hours=1), seed=0):
    """`main` draws 80 from 08:00 to 18:00 on working days and 20 otherwise; `cooling` follows the weather."""
    random = np.random.default_rng(seed)
    times = pd.date_range(end=end, periods=timedelta(days=days) // step, freq=step, tz="UTC")
    when = calendar.describe(times)
    hour = when.minute / 60
    spells = np.interp(when.day + hour / 24, np.unique(when.day), random.normal(0, 3, when.day.nunique()))
    outdoor = 28 + spells - 4 * np.cos((hour - 3) * np.pi / 12)
    columns = {
        "main": 20 + 60 * (when.working & hour.between(8, 18, "left")) + random.normal(0, 1, len(times)),
        "cooling": 5 * (outdoor - 10) + random.normal(0, 1, len(times)),
        "outdoor": outdoor,
        "wind": random.uniform(0, 360, len(times)),
    }
    return pd.DataFrame(columns, times)


def fit(layout, steps, options=QUICK, masked=None, previous=None, reselect=False, seed=1):
    masked = pd.DataFrame(False, steps.index, list(layout.meters)) if masked is None else masked
    return train(layout, options, steps, masked, seed=seed, previous=previous, reselect=reselect)
