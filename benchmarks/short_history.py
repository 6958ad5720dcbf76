"""The blend's MAE over the last value's, in the two weeks after 3 days, 2 weeks and 8 weeks of history.

    python benchmarks/short_history.py FOLDER SITE...

Besides the named sites it runs two made-up meters: heating that is off all summer and starts during the test,
and a net meter that goes negative under its solar panels.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from site_files import Site, read_sites

from loadvane_models.forecast.blend import PROFILE, Blend
from loadvane_models.forecast.profile import profile_forecasts
from loadvane_models.series.calendar import Calendar
from loadvane_models.series.layout import Layout
from loadvane_models.training import predict

HISTORY_DAYS = (3, 14, 56)
TEST_DAYS = 14


def made_up() -> Site:
    random = np.random.default_rng(0)
    times = pd.date_range("2026-07-01", periods=100 * 24, freq="h", tz="UTC")
    start, hour = 80 * 24, times.hour.to_numpy()
    occupied = (times.day_of_week < 5) & (hour >= 7) & (hour < 18)
    cold = (
        np.convolve(random.normal(size=len(times)), np.ones(48) / 7, "same")
        + 3
        + np.cos(hour / 24 * 2 * np.pi)
    )
    heating = np.maximum(cold * (4 + 6 * occupied) + random.normal(size=len(times)), 0)
    sun = np.maximum(np.sin((hour - 6) / 12 * np.pi), 0) * np.repeat(random.uniform(0.1, 1, 100), 24)
    net = 15 + 25 * occupied - 90 * sun * random.uniform(0.7, 1, len(times)) + random.normal(size=len(times))
    steps = pd.DataFrame({"heating": heating * (np.arange(len(times)) >= start + 5 * 24), "net": net}, times)
    return Site("made-up", Layout(("heating", "net"), calendar=Calendar()), steps, start)


def measure(site: Site, days: int) -> dict[str, float]:
    layout = site.layout
    history = days * layout.steps_per_day
    first = site.test_start - history
    steps = site.steps.iloc[first : site.test_start + TEST_DAYS * layout.steps_per_day]
    members = {PROFILE: profile_forecasts(layout, steps, 0)}
    if model := site.train(first, site.test_start):
        members |= predict(model, layout, steps, history)
    ratios = {}
    for meter in layout.meters:
        table = pd.DataFrame({name: known[meter] for name, known in members.items() if meter in known})
        blend, blended = Blend(), []
        rows = zip(table.to_dict("records"), layout.calendar.moments(steps.index), steps[meter], strict=True)
        for row, moment, actual in rows:
            guesses = {name: guess for name, guess in row.items() if np.isfinite(guess)}
            forecast = blend.combine(guesses, moment) if guesses else None
            blended.append(forecast.value if forecast else np.nan)
            if forecast and np.isfinite(actual):
                blend.learn(guesses, forecast, moment, actual)
        if not np.isfinite(blended[history:]).all():
            raise SystemExit(f"{site.name}/{meter} lacks a forecast after {days} days")
        last_value = (steps[meter].ffill().shift() - steps[meter]).abs()[history:].mean()
        ratios[f"{site.name}/{meter}"] = (blended - steps[meter]).abs()[history:].mean() / last_value
    return ratios


if __name__ == "__main__":
    sites = [made_up(), *(site for name in sys.argv[2:] for site in read_sites(Path(sys.argv[1]), name))]
    results = {
        f"{days} days": {meter: ratio for site in sites for meter, ratio in measure(site, days).items()}
        for days in HISTORY_DAYS
    }
    print(pd.DataFrame(results).round(3).to_string())
