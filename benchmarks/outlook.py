"""The 24-hour outlook's MAE over that of the same hour last week, across all horizons.

    python benchmarks/outlook.py FOLDER

Hourly sites only. An outlook is issued every 49 hours of the test period, so at every time of day in turn,
and a training falls due every 60 days. "with weather" is given the measured temperature as its forecast.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from site_files import Site, read_sites

from loadvane_models.forecast.options import LOOKBACK
from loadvane_models.training import outlook

EVERY = 49
RETRAINING = 60 * 24


def measure(site: Site) -> dict[str, dict[str, float]]:
    layout, reach = site.layout, LOOKBACK // site.layout.step
    blind, informed, model = [], [], None
    for trained_at in range(site.test_start, len(site.steps) - 24, RETRAINING):
        model = site.train(0, trained_at, model)
        for start in range(trained_at, min(trained_at + RETRAINING, len(site.steps) - 24), EVERY):
            actual = site.steps.iloc[start - reach : start + 24]
            known = actual.iloc[:reach].reindex(actual.index)
            blind.append(outlook(model, layout, known, reach))
            if layout.temperature:
                known[layout.temperature] = actual[layout.temperature]
                informed.append(outlook(model, layout, known, reach))
    rows = {}
    for meter in layout.meters:
        table, with_weather = (pd.concat(each[meter] for each in run) for run in (blind, informed or blind))
        truth, last_week = (site.truth(meter).shift(hours)[table.index].to_numpy() for hours in (0, 168))
        judged = np.isfinite(truth + last_week)
        naive = np.abs(last_week - truth)[judged].mean()
        rows[f"{site.name}/{meter}"] = {
            "without weather": (table.forecast - truth)[judged].abs().mean() / naive,
            "with weather": (with_weather.forecast - truth)[judged].abs().mean() / naive,
            "inside the interval": ((table.lower <= truth) & (truth <= table.upper))[judged].mean(),
        }
    return rows


if __name__ == "__main__":
    sites = (site for site in read_sites(Path(sys.argv[1])) if site.layout.steps_per_day == 24)
    results = pd.DataFrame({meter: row for site in sites for meter, row in measure(site).items()}).T
    results.loc["geometric mean"] = np.exp(np.log(results).mean())
    print(results.round(3).to_string())
