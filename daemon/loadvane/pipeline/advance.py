"""The core: forecast and judge a block of steps. No I/O and no clock, so a replay gives the same result."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from math import isfinite, isnan, nan

import pandas as pd

from loadvane.alarms.alarm import Event
from loadvane.clock import millis
from loadvane.pipeline.roster import Roster
from loadvane.pipeline.silence import gap_events
from loadvane.pipeline.state import MeterState, SiteState
from loadvane.store.forecasts import Expected, Issued
from loadvane.units import Quantity, convert
from loadvane_models.detect.conditions import Condition, Observation
from loadvane_models.forecast.options import TRAINING_WINDOW
from loadvane_models.series.calendar import Moment

Members = Mapping[str, pd.DataFrame]  # by model, with a column for each meter


@dataclass
class Progress:
    """A new state, and what has to be committed with it."""

    state: SiteState
    events: list[Event] = field(default_factory=list)
    issued: dict[str, list[Issued]] = field(default_factory=dict)
    expected: dict[str, list[Expected]] = field(default_factory=dict)


def advance(
    state: SiteState, roster: Roster, steps: pd.DataFrame, forecasts: Members, until: Mapping[str, int]
) -> Progress:
    """Judge each meter of `until` from its cursor up to that time, then forecast the step that follows.

    `steps` starts a row before the earliest cursor. No forecast is issued past the last row of `forecasts`.
    """
    progress, block = Progress(state.copy()), _Block(roster, steps, forecasts)
    for key, end in until.items():
        _MeterRun(progress, block, key).advance_to(end)
    progress.events.sort(key=lambda event: event.time)
    return progress


class _Block:
    """The tables as lists, which are many times quicker to read one value at a time."""

    def __init__(self, roster: Roster, steps: pd.DataFrame, forecasts: Members) -> None:
        self.roster, self.steps, self.forecasts = roster, steps, forecasts
        self.step = roster.site.grid.step
        self.start = millis(steps.index[0])
        self.forecasts_end = millis(forecasts["profile"].index[-1]) + self.step
        self.moments = roster.layout.calendar.moments(pd.DatetimeIndex(steps.index))
        self.all_missing: list[bool] = steps.isna().all(axis="columns").tolist()
        self.celsius: list[float] = [nan] * len(steps)
        if (sensor := roster.layout.temperature) is not None:
            unit = roster.points[sensor].unit if roster.quantity(sensor) is Quantity.TEMPERATURE else "°C"
            self.celsius = convert(steps[sensor].to_numpy(), unit, "°C").tolist()

    def members(self, key: str) -> dict[str, list[float]]:
        known = {name: table[key] for name, table in self.forecasts.items() if key in table}
        return {name: column.reindex(self.steps.index).tolist() for name, column in known.items()}

    def parts(self, key: str) -> Iterator[tuple[str, list[float]]]:
        points, step = self.roster.points, self.roster.site.step
        for part in self.roster.layout.parts.get(key, ()):
            factor = points[part].measure(step).factor_to(points[key].measure(step))
            yield part, (self.steps[part] * factor).tolist()


class _MeterRun:
    def __init__(self, progress: Progress, block: _Block, key: str) -> None:
        self.progress, self.block, self.key = progress, block, key
        self.meter, self.point = progress.state.meters[key], progress.state.point(key)
        self.watched = block.roster.watched[key]
        self.policy = self.watched.policy
        self.values: list[float] = block.steps[key].tolist()
        self.members, self.parts = block.members(key), dict(block.parts(key))
        self.issued, self.expected = (
            progress.issued.setdefault(key, []),
            progress.expected.setdefault(key, []),
        )

    def advance_to(self, end: int) -> None:
        meter, block = self.meter, self.block
        while True:
            row = (meter.cursor - block.start) // block.step
            if not meter.has_issued and meter.cursor < block.forecasts_end:
                self._issue(row)
            if meter.cursor >= end:
                break
            self._judge(row)
            meter.cursor, meter.has_issued = meter.cursor + block.step, False
        oldest = meter.cursor - millis(TRAINING_WINDOW)
        self.point.masks = {key: span for key, span in self.point.masks.items() if span[1] > oldest}

    @property
    def _is_muted(self) -> bool:
        return self.meter.cursor < self.point.muted_until

    def _issue(self, row: int) -> None:
        meter = self.meter
        members = {name: column[row] for name, column in self.members.items() if isfinite(column[row])}
        forecast = meter.blend.combine(members, self.block.moments[row]) if members else None
        meter.has_issued, meter.members, meter.forecast = True, members, forecast
        if forecast is not None and not self._is_muted:
            of_members = map(members.get, ("ga_tcn", "cluster_ensemble", "profile"))
            self.issued.append(
                Issued(meter.cursor, forecast.value, forecast.lower, forecast.upper, *of_members)
            )

    def _judge(self, row: int) -> None:
        meter, block = self.meter, self.block
        time, moment, value = meter.cursor, block.moments[row], self.values[row]
        observation = Observation(
            time,
            moment,
            value,
            meter.forecast.value if meter.forecast else nan,
            block.celsius[row],
            {part: column[row] for part, column in self.parts.items()},
        )
        judgement = meter.comparator.judge(observation, self.policy)
        if isfinite(value):
            meter.last_read = time + block.step
            in_alarm = any(not c.lasting and c.part is None for c in judgement.conditions)
            _learn(meter, moment, value, self.values[row - 1], in_alarm=in_alarm)
        if self._is_muted:
            self._repeat_verdicts(judgement.conditions)
            return
        self.expected.append(Expected(time, judgement.expected, judgement.lower, judgement.upper))
        conditions = [c for c in judgement.conditions if self._is_current(c, value)]
        self._mask(conditions)
        self.progress.events += self.point.annunciator.observe(self.watched, time + block.step, conditions)
        self.progress.events += gap_events(
            self.progress.state, block.roster, self.key, block.all_missing[row]
        )

    def _mask(self, conditions: list[Condition]) -> None:
        """Keep steps under alarm out of training. A lasting change is the new level, to be learned."""
        masks, time = self.point.masks, self.meter.cursor
        for condition in conditions:
            if condition.lasting:
                masks.pop(condition.key, None)
            elif condition.part is None:
                first, _ = masks.get(condition.key, (time, time))
                masks[condition.key] = (first, time + self.block.step)

    def _repeat_verdicts(self, conditions: tuple[Condition, ...]) -> None:
        """What was accepted as the new normal stays accepted when history is learned again."""
        if self.meter.cursor + self.block.step in self.point.accepted_at:
            for condition in conditions:
                self.meter.comparator.accept(condition.key)

    def _is_current(self, condition: Condition, value: float) -> bool:
        """What began in muted history is raised only if it is still a fault, and still being read."""
        if condition.onset >= self.point.muted_until or self.point.annunciator.tracks(condition.key):
            return True
        if condition.lasting:
            self.meter.comparator.accept(condition.key)
        elif isnan(value):
            self.meter.comparator.dismiss(condition.key)
        return not (condition.lasting or isnan(value))


def _learn(meter: MeterState, moment: Moment, value: float, previous: float, *, in_alarm: bool) -> None:
    if meter.forecast is None:
        return
    meter.blend.learn(meter.members, meter.forecast, moment, value)
    if len(meter.members) > 1 and isfinite(previous) and not in_alarm:
        meter.errors.add(moment.day, abs(value - meter.forecast.value), abs(value - previous))
