"""Plant faults in a simulated office's sub-meters, and check what the alarms say of their size and place."""

import argparse
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import pandas as pd

from loadvane.simulate.office import SUB_METERS, simulate_office
from loadvane_models.detect.comparator import Comparator
from loadvane_models.detect.conditions import Condition, Observation, Policy
from loadvane_models.forecast.profile import profile_forecasts
from loadvane_models.series.calendar import Calendar
from loadvane_models.series.layout import Layout

CALENDAR = Calendar("Europe/London", "GB")
PARTS = [*SUB_METERS, "cooling"]
SHAPES = ("stray load", "lost setback", "creep", "spike", "trip")
HISTORY_HOURS, TRIAL_HOURS = 70 * 24, 18 * 24


class Outcome(NamedTuple):
    shape: str
    caught: bool
    energy_within_20: float  # these two are NaN if it was not caught
    right_part: float


def fault(shape: str, part: np.ndarray, size: float, rng: np.random.Generator) -> np.ndarray:
    """What is added to the sub-meter, from the fault's first hour on."""
    if shape == "stray load":
        return np.full(rng.integers(12, 168), size * rng.uniform(0.15, 0.5))
    if shape == "lost setback":
        return (np.quantile(part, 0.9) - part[: rng.integers(30, 120)]).clip(0)
    if shape == "creep":
        return np.linspace(0, size * rng.uniform(0.25, 0.5), rng.integers(120, 264))
    if shape == "spike":
        return np.full(rng.integers(1, 5), size * rng.uniform(0.4, 1))
    return -part[: rng.integers(6, 48)] * rng.uniform(0.8, 1)


def observations(office: pd.DataFrame) -> list[Observation]:
    forecasts = profile_forecasts(Layout(("main",), calendar=CALENDAR), office[["main"]], 0)["main"]
    columns = (office["main"].tolist(), forecasts.tolist(), office["outdoor_temp"].tolist())
    times = office.index.as_unit("ms").asi8.tolist()
    return list(
        map(Observation, times, CALENDAR.moments(office.index), *columns, office[PARTS].to_dict("records"))
    )


def trial(shape: str, office: pd.DataFrame, learned: Comparator, rng: np.random.Generator) -> Outcome:
    name, start = str(rng.choice(PARTS)), HISTORY_HOURS + int(rng.integers(72))
    added = fault(shape, office[name].to_numpy()[start:], office["main"].mean(), rng)
    faulty = office.copy()
    faulty.loc[office.index[start : start + len(added)], [name, "main"]] += added[:, None]
    comparator, key, reports = deepcopy(learned), None, list[Condition]()
    for row, observation in enumerate(observations(faulty)[HISTORY_HOURS:], HISTORY_HOURS):
        for condition in comparator.judge(observation, Policy()).conditions:
            if key is None and start <= row < start + len(added) and not condition.kind.is_meter_fault:
                key = condition.key
            if condition.key == key:
                reports.append(condition)
    if not reports:
        return Outcome(shape, False, np.nan, np.nan)
    stated = sum(sum(report.new_excess) for report in reports)
    named = next(iter(reports[-1].parts), None)
    return Outcome(shape, True, float(abs(stated / added.sum() - 1) <= 0.2), float(named == name))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--offices", type=int, default=12, help="each starts in another month")
    parser.add_argument("--faults", type=int, default=3, help="of each shape in each office")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, outcomes = np.random.default_rng(options.seed), []
    for first in pd.date_range("2026-01-01", periods=options.offices, freq="MS", tz="UTC"):
        times = pd.date_range(first, periods=HISTORY_HOURS + TRIAL_HOURS, freq="h")
        office = simulate_office(times, CALENDAR, int(rng.integers(1 << 30)))
        office["main"] += office["cooling"]  # so that the weather moves the meter, and one of its parts
        learned = Comparator()
        for observation in observations(office)[:HISTORY_HOURS]:
            learned.judge(observation, Policy())
        outcomes += [trial(shape, office, learned, rng) for shape in SHAPES * options.faults]
    table = pd.DataFrame(outcomes)
    table = pd.concat([table, table.assign(shape="all")]).groupby("shape", sort=False)
    print(table.mean().round(2).assign(faults=table.size()).to_string())


if __name__ == "__main__":
    main()
