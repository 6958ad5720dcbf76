"""How good a point's data was, and how good its forecasts were."""

from itertools import groupby
from typing import NamedTuple

import pandas as pd

from loadvane.alarms.waste import waste_of
from loadvane.report.record import Record
from loadvane.store.forecasts import MODELS


class Quality(NamedTuple):
    """Shares of the period's steps, which add up to 1."""

    good: float
    faulty: float
    estimated: float
    missing: float
    longest_gap: int


class Score(NamedTuple):
    """Mean absolute errors, over the steps that this model forecast."""

    model: str
    steps: int
    error: float
    last_value_error: float  # of assuming that each step repeats the one before
    mean_size: float  # of the readings

    @property
    def share_of_load(self) -> float | None:
        return self.error / self.mean_size if self.mean_size else None

    @property
    def gain(self) -> float | None:
        """The share of the last value's error that is avoided; negative if it does worse."""
        return 1 - self.error / self.last_value_error if self.last_value_error else None


class Accuracy(NamedTuple):
    scores: list[Score]  # the blend's first
    within_band: float


def quality(record: Record, start: int) -> Quality:
    shown = record.during(start)
    table, faulty = record.table[shown], record.faulty[shown]
    measured, estimated = table["reading"].notna(), table["estimate"].notna()
    missing = ~measured & ~estimated
    gaps = (len(list(run)) for is_gap, run in groupby(missing.tolist()) if is_gap)
    good, *others = (float(steps.mean()) for steps in (measured & ~faulty, faulty, estimated, missing))
    return Quality(good, others[0], others[1], others[2], max(gaps, default=0) * record.site.grid.step)


def accuracy(record: Record, start: int) -> Accuracy | None:
    """Steps under a meter fault are left out: a stuck meter is easy to forecast, and 1e36 impossible."""
    readings = record.table["reading"].mask(record.faulty)
    table = record.table.assign(reading=readings, last=readings.shift())[record.during(start)]
    table = table.dropna(subset=["reading", "last", "blend"])
    if table.empty:
        return None
    scores = [
        Score(
            model,
            len(own),
            float((own[model] - own["reading"]).abs().mean()),
            float((own["last"] - own["reading"]).abs().mean()),
            float(own["reading"].abs().mean()),
        )
        for model in MODELS
        if len(own := table.dropna(subset=[model]))
    ]
    return Accuracy(scores, float(table["reading"].between(table["lower"], table["upper"]).mean()))


def amount_used(record: Record, start: int) -> float:
    """In the measure's `amount_unit`, estimates included and wild readings left out."""
    rates = record.on_scale.loc[record.during(start), ["reading", "estimate"]]
    return record.measure.amount(float(rates.sum().sum())) / record.measure.rate(1.0)


def amount_above_normal(record: Record) -> float:
    """The excess that its alarms account for, in the measure's `amount_unit`."""
    return sum(waste_of(record.alarms).amounts.values())


def judged(record: Record, start: int) -> "pd.Series[bool]":
    """Whether each step from `start` on had both a good reading and a normal to set it against."""
    has_both = record.table[["reading", "expected"]].notna().all(axis=1) & ~record.faulty
    return has_both[record.during(start)]
