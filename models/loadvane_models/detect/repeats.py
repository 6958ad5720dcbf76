"""The test for a fault of a few hours a day, such as plant that runs late each evening."""

from statistics import median

from msgspec import Struct

from loadvane_models.detect.conditions import Policy
from loadvane_models.detect.evidence import Finding
from loadvane_models.detect.sensitivity import Sensitivity
from loadvane_models.detect.step import Day, Step, rounded

_DAYS, _HOURS = 3, 3
_Z, _FLOOR = 1.3, 0.1


class Repeats(Struct):
    """Have the same hours stood out from the rest of the day, on several working days running?"""

    excesses: list[float] = []  # unexplained, by the hour of working days, the latest last
    spreads: list[float] = []
    hour: int = 0

    def add(self, step: Step, beyond: float, spread: float, hours: float) -> None:
        if step.day is not Day.WORKING:
            return
        # An hour that had no reading, or that the clock skipped, showed nothing.
        for _ in range((step.hour - self.hour) % 24 if self.excesses else 1):
            self.excesses = [*self.excesses[1 - 24 * _DAYS :], 0.0]
            self.spreads = [*self.spreads[1 - 24 * _DAYS :], rounded(spread)]
        self.hour = step.hour
        self.excesses[-1] = rounded(self.excesses[-1] + beyond * hours)

    def forget(self) -> None:
        self.excesses, self.spreads = [], []

    def test(self, step: Step, size: float, sensitivity: Sensitivity, policy: Policy) -> Finding | None:
        if step.day is not Day.WORKING or len(self.excesses) < 24 * _DAYS:
            return None
        # The first day's noise, because these hours' own has since been swollen by the fault.
        noise = sum(self.spreads[24 - _HOURS : 24]) / _HOURS
        # A short alarm on each of those days is no reason for wariness, so no direction is given.
        threshold = sensitivity.threshold(0, _Z * noise, _FLOOR * size, policy)
        for start in range(0, 24 * _DAYS, 24):
            day = self.excesses[start : start + 24]
            excess = median(day[-_HOURS:])  # a single hour is more often one that the expectation fits badly
            if excess < threshold or excess - median(day) < threshold:
                return None
        backs = [back for back in range(_HOURS) if self.excesses[-1 - back] >= threshold]
        return Finding(excess, 0, tuple((step.hour - back) % 24 for back in backs))
