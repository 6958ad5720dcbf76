"""Chronos-2 forecasts a table's last hours one at a time. one_forecast.py runs this in its own environment.

python chronos_peer.py READINGS HOURS METER...

It takes all meters jointly, with the other columns, and knows whether the coming hour is on a working day.
"""

import json
import sys
from pathlib import Path
from statistics import median
from time import process_time

import pandas as pd
from chronos import Chronos2Pipeline

CONTEXT = 1024

if __name__ == "__main__":
    path, hours, *meters = sys.argv[1:]
    table = pd.read_csv(path, index_col="time").astype("float32")
    pipeline, seconds = Chronos2Pipeline.from_pretrained("amazon/chronos-2"), []
    for row in range(len(table) - int(hours), len(table)):
        began, past = process_time(), table.iloc[row - CONTEXT : row]
        task = {
            "target": past[meters].to_numpy().T,
            "past_covariates": {name: past[name].to_numpy() for name in table if name not in meters},
            "future_covariates": {"working": table["working"].to_numpy()[row : row + 1]},
        }
        (forecasts,), _ = pipeline.predict_quantiles([task], prediction_length=1, quantile_levels=[0.5])
        seconds.append(process_time() - began)
        assert forecasts.isfinite().sum() == len(meters)
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    print(json.dumps({"ms": 1000 * median(seconds), "MB": peak}))
