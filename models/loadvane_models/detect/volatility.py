"""How much a meter's working days differ from each other, which tells heating and cooling from other loads.

That needs no thermometer, and a steady fault cancels out of it, so it is learned under alarm too.
"""

from statistics import median

from msgspec import Struct

_STEADY, _VOLATILE = 0.055, 0.1  # of `usual_change`
_KEPT_DAYS, _LEAST_DAYS = 120, 5
_LEAST_HOURS = 20
_IDLE_SIZE = 0.1
_LATELY_HOURS, _MOST_TIMES = 24, 4.0


class Volatility(Struct):
    hours: float = 0.0
    total: float = 0.0
    last_mean: float | None = None
    changes: list[float] = []  # from one working day's mean to the next, as a share of the load
    usual_change: float = 0.0
    healthy_load: float = 0.0  # these two are means over the last day or so that was under no alarm
    healthy_expected: float = 0.0

    @property
    def lately(self) -> float:
        """How many times its expectation the load has been."""
        return min(_MOST_TIMES, self.healthy_load / self.healthy_expected) if self.healthy_expected else 1.0

    @property
    def degree(self) -> float:
        """From 0 for a load that follows the clock, to 1 for one that follows the weather."""
        return min(1.0, max(0.0, (self.usual_change - _STEADY) / (_VOLATILE - _STEADY)))

    def add(self, value: float, hours: float) -> None:
        self.hours += hours
        self.total += abs(value) * hours

    def add_healthy(self, value: float, expected: float, hours: float) -> None:
        self.healthy_load += (abs(value) - self.healthy_load) * hours / _LATELY_HOURS
        self.healthy_expected += (abs(expected) - self.healthy_expected) * hours / _LATELY_HOURS

    def end_day(self, size: float) -> None:
        if self.hours >= _LEAST_HOURS:
            last, mean = self.last_mean, self.total / self.hours
            if last is not None and (level := (mean + last) / 2) > _IDLE_SIZE * size:
                self.changes = [*self.changes[1 - _KEPT_DAYS :], round(abs(mean - last) / level, 3)]
            if len(self.changes) >= _LEAST_DAYS:
                self.usual_change = median(self.changes)
            self.last_mean = mean
        self.hours = self.total = 0.0
