"""Forecast a table's last hours one at a time, and print the cost. one_forecast.py runs it.

python forecasters.py loadvane|chronos FOLDER HOURS
"""

import json
import sys
from pathlib import Path
from statistics import median
from time import process_time

import numpy as np
import pandas as pd

METERS, WEATHER = ["main", "cooling", "heating"], "outdoor_temp"
CHRONOS_CONTEXT = 1024


def loadvane(folder, table):
    """All three members, as the daemon and its worker make them."""
    from loadvane.worker import jobs
    from loadvane_models.forecast.options import LOOKBACK
    from loadvane_models.forecast.profile import profile_forecasts
    from loadvane_models.series.calendar import Calendar
    from loadvane_models.series.layout import Layout

    layout = Layout(tuple(METERS), (WEATHER,), calendar=Calendar("Europe/London", "GB"), temperature=WEATHER)
    model, reach = (folder / "model").read_bytes(), LOOKBACK // layout.step

    def forecast(row):
        steps = table.iloc[row - reach : row + 1]
        return [profile_forecasts(layout, steps, reach), *jobs.predict(model, layout, steps, reach).values()]

    return forecast


def chronos(_, table):
    """All meters jointly, with the temperature and the working days."""
    from chronos import Chronos2Pipeline

    pipeline, table = Chronos2Pipeline.from_pretrained("amazon/chronos-2"), table.astype("float32")

    def forecast(row):
        past = table.iloc[row - CHRONOS_CONTEXT : row]
        task = {
            "target": past[METERS].to_numpy().T,
            "past_covariates": {name: past[name].to_numpy() for name in (WEATHER, "working")},
            "future_covariates": {"working": table["working"].to_numpy()[row : row + 1]},
        }
        return pipeline.predict_quantiles([task], prediction_length=1, quantile_levels=[0.5])[0]

    return forecast


if __name__ == "__main__":
    folder, hours = Path(sys.argv[2]), int(sys.argv[3])
    table = pd.read_csv(folder / "readings.csv", index_col="time", parse_dates=True)
    forecast, seconds = {"loadvane": loadvane, "chronos": chronos}[sys.argv[1]](folder, table), []
    for row in range(len(table) - hours, len(table)):
        began = process_time()
        forecasts = forecast(row)
        seconds.append(process_time() - began)
        assert all(np.isfinite(np.asarray(each)).sum() == len(METERS) for each in forecasts)
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    print(json.dumps({"ms": 1000 * median(seconds), "MB": peak}))
