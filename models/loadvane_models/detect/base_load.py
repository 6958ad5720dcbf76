"""What the days' lowest and mean loads tell: a leak, a creep over weeks, plant that is out of season."""

from itertools import pairwise
from statistics import median

from msgspec import Struct

from loadvane_models.detect.conditions import Policy

_WEEKS = 5
_CREEP_SIZE, _CREEP_PER_WEEK = 0.2, 0.025
_LEAK_DAYS, _LEAK_HOURS = 3, 24
_LEAK_SIZE = 0.03
_AT_REST = 0.05
_IDLE_DAYS, _IDLE_SIZE = 7, 0.1


class BaseLoad(Struct):
    lowest: list[float] = []  # of each healthy day, the latest last
    means: list[float] = []
    day: int = 0
    today: list[float] = []
    flowing_hours: float = 0.0  # since the meter was last at rest
    rest: float | None = None  # at or below this a water meter is at rest; None if it seldom is

    def add(self, value: float) -> None:
        self.today.append(value)

    def turn_to(self, day: int, size: float, policy: Policy) -> bool:
        """Whether a new day has begun."""
        if day == self.day:
            return False
        if len(self.today) * policy.step_minutes >= 20 * 60:
            self.lowest = [*self.lowest[1 - 7 * _WEEKS :], min(self.today)]
            self.means = [*self.means[1 - _IDLE_DAYS :], sum(map(abs, self.today)) / len(self.today)]
        self.day, self.today, self.rest = day, [], None
        if policy.is_water and len(self.lowest) >= _LEAK_DAYS:
            usual = sorted(self.lowest)[int(0.9 * len(self.lowest))]
            if usual <= _AT_REST * size:
                self.rest = 2 * usual + (_LEAK_SIZE * size if policy.floor is None else policy.floor)
        return True

    def leaking_hours(self, value: float, hours: float) -> float:
        """For how long water that used to stop every day has not, once that is a whole day."""
        self.flowing_hours = 0.0 if self.rest is None or value <= self.rest else self.flowing_hours + hours
        return self.flowing_hours if self.flowing_hours >= _LEAK_HOURS else 0.0

    def crept(self, size: float, policy: Policy) -> float:
        """By how much the base load has risen, if it did so week after week. The profile follows that."""
        if len(self.lowest) < 7 * _WEEKS:
            return 0.0
        weeks = [median(self.lowest[start : start + 7]) for start in range(0, 7 * _WEEKS, 7)]
        rises, total = [after - before for before, after in pairwise(weeks)], weeks[-1] - weeks[0]
        steady = min(rises) > _CREEP_PER_WEEK * size and max(rises) < 2.5 * min(rises)
        return total if steady and total > max(_CREEP_SIZE * size, policy.floor or 0.0) else 0.0

    def is_idle(self, size: float) -> bool:
        """Whether the plant has been off, or nearly so, for days."""
        return len(self.means) >= _LEAK_DAYS and max(self.means) <= _IDLE_SIZE * size

    def forget(self) -> None:
        self.lowest, self.means, self.today, self.rest = [], [], [], None
