"""Readings that say more about the meter than about the building: stuck and absurd ones."""

from math import inf, isclose, isnan, log

from msgspec import Struct

from loadvane_models.detect.account import Account
from loadvane_models.detect.conditions import Condition, Kind, Policy
from loadvane_models.detect.step import clipped

_WEEK_HOURS, _YEAR_HOURS = 7 * 24, 365 * 24
_BY_CHANCE = 1e-4
_LEAST_HOURS, _YOUNG_HOURS, _RESTING_HOURS = 3, 18, 4 * 24
_FLAT_HOURS = 7
_COARSE = 0.025  # a meter that repeats this often has too few digits for its quietest hours
_LEAST_CHANGES = 6
_RESTING_VALUES = 16
_MEMORY_STEPS = 1000
_NEVER_REAL = 1e15
_TIMES_UNSURE_PEAK, _TIMES_FIRST_YEARS_PEAK, _TIMES_PEAK = 10_000, 50, 10
_ABSURD_OFF_HOURS = 24


class MeterCheck(Struct):
    """Watches one meter or sub-meter. Zero is never stuck: plant that is off reads zero for months."""

    part: str | None = None
    hours: float = 0.0
    last: float | None = None
    repeats: int = 0  # of `last`, after its first step
    run_onset: int = 0
    changes: float = 0.0
    chance_repeats: float = 0.0
    longest: float = 0.0  # in hours, of the recent runs that came to an end by themselves
    resting: list[float] = []  # values at which the load has stood before, as lighting does at night
    peak: float = 0.0
    negative: bool = False
    zero_hours: float = 0.0
    stuck: Account | None = None
    excused: bool = False  # by a verdict, until the value changes
    absurd: Account | None = None
    sound_hours: float = 0.0

    @property
    def may_be_stuck(self) -> bool:
        """Whether the latest reading is a repeat, on a meter that seldom repeats."""
        return self.repeats > 0 and self._repeat_chance < 0.1 and not self._is_resting

    def screen(self, time: int, value: float, policy: Policy, least_hours: float = 0.0) -> float | None:
        """The value, or None if it is missing, absurd or stuck."""
        if isnan(value):
            return None
        hours = policy.step_minutes / 60
        if self._is_absurd(value):
            self.absurd = self.absurd or Account.open(Kind.ABSURD, time, time, self.part)
            self.absurd.reading, self.sound_hours = clipped(value, 1e300), 0.0
            return None
        self.sound_hours += hours
        if self.sound_hours >= _ABSURD_OFF_HOURS:
            self.absurd = None
        self.hours += hours
        self.zero_hours += hours * (value == 0)
        # One spike must not make room for a wilder one.
        self.peak = max(self.peak, min(abs(value), 2 * self.peak) if self.peak else abs(value))
        self.negative = self.negative or value < 0
        if self.last is None or not value or policy.reports_on_change or not isclose(value, self.last):
            self._end_run(value, hours)
            return value
        self.repeats += 1
        if self.repeats == 1:
            self.run_onset = time
        if not self.stuck and self.repeats * hours >= max(least_hours, self._hours_to_be_stuck(hours)):
            self.stuck = Account.open(Kind.STUCK, time, self.run_onset, self.part)
            self.stuck.reading = value
        return None if self.stuck else value

    def conditions(self) -> list[Condition]:
        return [account.report(part=self.part) for account in (self.stuck, self.absurd) if account]

    def excuse(self, key: str) -> bool:
        """End the fault with this key. True if its readings are on a new scale, to be learned afresh."""
        if self.stuck and self.stuck.key == key:
            self.stuck, self.excused = None, True
        if self.absurd and self.absurd.key == key:
            reading, self.absurd = self.absurd.reading or 0.0, None
            if not self.sound_hours and abs(reading) < _NEVER_REAL:
                self.peak, self.negative = max(self.peak, abs(reading)), self.negative or reading < 0
                return True
        return False

    @property
    def _repeat_chance(self) -> float:
        return (self.chance_repeats + 1) / (self.chance_repeats + self.changes + 2)

    @property
    def _is_resting(self) -> bool:
        return any(isclose(value, self.last or 0.0) for value in self.resting)

    def _is_absurd(self, value: float) -> bool:
        if abs(value) >= _NEVER_REAL:
            return True
        # A meter that is new or often idle may not have shown what it can do.
        if self.hours < _WEEK_HOURS or self.zero_hours > self.hours / 5:
            return abs(value) > _TIMES_UNSURE_PEAK * self.peak > 0
        times = _TIMES_FIRST_YEARS_PEAK if self.hours < _YEAR_HOURS else _TIMES_PEAK
        return abs(value) > times * self.peak > 0 or (not self.negative and value < -2 * self.peak)

    def _hours_to_be_stuck(self, step_hours: float) -> float:
        if self.excused or self.changes < _LEAST_CHANGES or self._repeat_chance > 0.9:
            return inf
        least = (
            _RESTING_HOURS if self._is_resting else _YOUNG_HOURS if self.hours < _WEEK_HOURS else _LEAST_HOURS
        )
        return max(
            least, round(self.longest) + step_hours, step_hours * log(_BY_CHANCE) / log(self._repeat_chance)
        )

    def _end_run(self, value: float, hours: float) -> None:
        if self.last and self.repeats * hours >= _LEAST_HOURS and not self._is_resting:
            self.resting = [*self.resting[1 - _RESTING_VALUES :], self.last]
        if value != self.last:
            keep = 1 - 1 / _MEMORY_STEPS
            if self.repeats * hours < _FLAT_HOURS and self._repeat_chance > _COARSE:
                self.longest = max(self.longest * (1 - hours / _YEAR_HOURS), self.repeats * hours)
            self.changes = keep * self.changes + 1
            self.chance_repeats = keep * self.chance_repeats + (0 if self.stuck else self.repeats)
        self.last, self.repeats, self.stuck, self.excused = value, 0, None, False
