"""Turn the user's budget of false alarms into one meter's thresholds."""

from math import exp, hypot

from msgspec import Struct

from loadvane_models.detect.conditions import Policy
from loadvane_models.detect.step import HOURS_PER_MONTH

_BASE, _BASE_BUDGET = 0.82, 2.0
_BUDGET_POWER = 0.35  # buildings' oddities have heavy tails: half as many alarms take 27 % more evidence
_PER_ALARM = 0.035
_MOST_STRICTNESS = 3.0
_WARINESS, _WARY_HOURS = 1.8, 60


class Sensitivity(Struct):
    """Each alarm raises the thresholds a little, and time lowers them as fast as the budget allows."""

    strictness: float = 1.0
    wariness: float = 0.0  # just after an alarm; its sign is that alarm's

    def threshold(self, direction: float, noise: float, default_floor: float, policy: Policy) -> float:
        """How large a deviation must be, given what the meter's noise and its size each ask for."""
        # A restless spell is not worth an alarm a day. A steady meter has little noise to magnify.
        if direction * self.wariness > 0:
            noise *= 1 + abs(self.wariness)
        factor = _BASE * self.strictness * (_BASE_BUDGET / policy.false_alarms_per_month) ** _BUDGET_POWER
        if policy.floor is None:
            return float(factor * hypot(noise, default_floor))
        return float(max(factor * hypot(noise, min(default_floor, policy.floor)), policy.floor))

    def pass_time(self, hours: float, policy: Policy) -> None:
        allowed = policy.false_alarms_per_month * hours / HOURS_PER_MONTH
        self.strictness = max(1.0, self.strictness * exp(-_PER_ALARM * allowed))
        self.wariness *= exp(-hours / _WARY_HOURS)

    def count_alarm(self) -> None:
        self.strictness = min(_MOST_STRICTNESS, self.strictness * exp(_PER_ALARM))

    def note_end(self, sign: int) -> None:
        self.wariness = sign * _WARINESS
