"""Simulated meters, and a comparator that is walked along them."""

from dataclasses import dataclass, field
from math import nan

import msgspec
import numpy as np
import pandas as pd

from loadvane_models.detect.comparator import Comparator
from loadvane_models.detect.conditions import Condition, Judgement, Observation, Policy
from loadvane_models.series.calendar import Calendar

LONDON = Calendar("Europe/London", "GB")


def at(text):
    return pd.Timestamp(text, tz="UTC")


def steps(first, last, minutes=60):
    return pd.date_range(at(first), at(last), freq=f"{minutes}min", inclusive="left")


def occupied(times, calendar=LONDON):
    days = calendar.describe(times)
    return days.working & days.minute.between(8 * 60, 18 * 60 - 1)


def noisy(load, seed=0):
    return (load * np.random.default_rng(seed).normal(1, 0.02, len(load))).round(3)


def office(times, calendar=LONDON):
    """80 kW in working hours, 20 kW outside them."""
    return noisy(20 + 60.0 * occupied(times, calendar))


def outdoors(times, mean):
    """A daily swing, and weather that changes over days, around `mean`."""
    days = (times - at("2026-01-01")) / pd.Timedelta("1D")
    swings = 3 * np.cos(2 * np.pi * (days - 0.6)) + 2 * np.sin(days / 1.7) + np.sin(days / 0.8)
    return pd.Series(swings, times) + mean


@dataclass
class Alarm:
    raised: pd.Timestamp  # the start of the deciding step, as are the next two
    cleared: pd.Timestamp | None = None
    lasting: pd.Timestamp | None = None
    reports: list[Condition] = field(default_factory=list)

    @property
    def last(self):
        return self.reports[-1]


class Walk:
    """Feeds a comparator, with a forecast that follows the load as a real one does."""

    def __init__(self, load, temperature=None, parts=None, calendar=LONDON, **policy):
        minutes = (load.index[1] - load.index[0]) // pd.Timedelta("1min")
        self.policy, self.comparator = Policy(step_minutes=minutes, **policy), Comparator()
        days, sound = calendar.describe(load.index), load.where(load.abs() < 1e9).ffill()
        moves = sound.diff().groupby([days.working, days.minute])
        forecast = sound.shift() + moves.transform(lambda move: move.shift().rolling(9, 1).median()).fillna(0)
        self.times = load.index
        self.observations = list(
            map(
                Observation,
                load.index.as_unit("ms").asi8.tolist(),
                calendar.moments(load.index),
                load.tolist(),
                forecast.tolist(),
                [nan] * len(load) if temperature is None else temperature.tolist(),
                [{}] * len(load) if parts is None else parts.to_dict("records"),
            )
        )
        self.judgements: list[Judgement] = []
        self.by_key: dict[str, Alarm] = {}

    @property
    def alarms(self):
        return list(self.by_key.values())

    @property
    def next(self):
        return self.observations[len(self.judgements)]

    def until(self, end=None):
        stop = len(self.times) if end is None else self.times.searchsorted(at(end))
        while len(self.judgements) < stop:
            row = len(self.judgements)
            self.judgements.append(self.comparator.judge(self.next, self.policy))
            conditions = {condition.key: condition for condition in self.judgements[-1].conditions}
            for key, alarm in self.by_key.items():
                assert not (alarm.cleared and key in conditions), "a key came back"
                if key not in conditions and not alarm.cleared:
                    alarm.cleared = self.times[row]
            for key, condition in conditions.items():
                alarm = self.by_key.get(key) or self.by_key.setdefault(key, Alarm(self.times[row]))
                alarm.reports.append(condition)
                if condition.lasting and not alarm.lasting:
                    alarm.lasting = self.times[row]
        return self

    def restart(self):
        restored = msgspec.json.decode(msgspec.json.encode(self.comparator), type=Comparator)
        assert restored == self.comparator
        self.comparator = restored

    def judged(self, time):
        return self.judgements[self.times.get_loc(at(time))]
