"""A mid-sized office in a temperate climate."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from loadvane_models.series.calendar import Calendar

Values = NDArray[np.float64]
SUB_METERS = ("lighting", "plugs", "ventilation")
FULL_LIGHTING_KW = 42.0


def simulate_office(times: pd.DatetimeIndex, calendar: Calendar, seed: int = 0) -> pd.DataFrame:
    """Readings in kW, °C and W/m². All but their noise is a function of time, so separate calls join up."""
    days = times.as_unit("s").astype("int64").to_numpy() / 86400
    local = calendar.describe(times)
    hour, working = local["minute"].to_numpy() / 60, local["working"].to_numpy()
    slow, quick = np.random.default_rng(seed), np.random.default_rng([seed, int(days[0] * 86400)])

    def wander(shortest_days: float, longest_days: float) -> Values:
        periods, phases = slow.uniform(shortest_days, longest_days, 8), slow.uniform(0, 2 * np.pi, 8)
        return np.asarray(np.sin(2 * np.pi * days[:, None] / periods + phases).sum(axis=1) / 2)

    def between(opens: float, closes: float) -> Values:
        return np.asarray(working * np.clip(hour - opens, 0, 1) * np.clip(closes - hour, 0, 1))

    def noisy(load: Values) -> Values:
        return load * quick.normal(1, 0.02, len(load))

    summer = -np.cos(2 * np.pi * (days - 15) / 365.25)
    sun = np.clip(np.cos(2 * np.pi * (hour - 12.5) / 24) + 0.35 * summer, 0, None)
    irradiance = 520 * sun * np.clip(0.7 + 0.2 * wander(1, 6), 0.2, 1)
    temperature = 11.5 + 7 * summer + 2.5 * wander(3, 20) + 3 * np.cos(2 * np.pi * (hour - 15) / 24)
    people = between(7.5, 18.5) * (0.9 + 0.04 * wander(1, 9))
    plant = between(6, 19)
    parts = {
        "lighting": noisy(6 + (FULL_LIGHTING_KW - 6) * between(7, 19.5) * (1 - irradiance / 5000)),
        "plugs": noisy(22 + 0.5 * wander(1, 12) + 38 * people),
        "ventilation": noisy(8 + 27 * plant),
    }
    table = parts | {
        "main": sum(parts.values()) + noisy(25 + 6 * people),
        "cooling": noisy(
            14 + plant * (20 * people + 7 * np.clip(temperature - 14, 0, None) + irradiance / 40)
        ),
        "heating": noisy(3 + (2.5 + 6.5 * plant) * np.clip(16 - temperature, 0, None)),
        "outdoor_temp": temperature + quick.normal(0, 0.1, len(times)),
        "irradiance": irradiance,
    }
    return pd.DataFrame(table, times.rename("time")).round(2)


def leave_lights_on(
    office: pd.DataFrame, start: pd.Timestamp, end: pd.Timestamp | None = None
) -> pd.DataFrame:
    """The lighting's time switch fails, which shows in the main meter too."""
    faulty = (office.index >= start) & (True if end is None else office.index < end)
    # Its own noise carries on, as it would on a real meter.
    smooth = office["lighting"].where(office["lighting"] > 8, 6.0)
    extra = ((FULL_LIGHTING_KW - smooth).clip(lower=0) * faulty * 0.95).round(2)
    return office.assign(lighting=office["lighting"] + extra, main=office["main"] + extra).round(2)
