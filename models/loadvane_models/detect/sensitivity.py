"""Turn the user's budget of false alarms into one meter's thresholds."""

from math import exp, hypot

from msgspec import Struct

from loadvane_models.detect.conditions import Policy
from loadvane_models.detect.step import HOURS_PER_MONTH

_BASE, _BASE_BUDGET = 0.83, 2.0
_BUDGET_POWER = 0.35  # buildings' oddities have heavy tails: half as many alarms take 27 % more evidence
_DEBT_SCALE, _MOST_DEBT = 18.0, 32.0  # this many alarms over the budget double the thresholds
_DEBT_HOURS = 365 * 24  # over which old alarms are forgiven
_WARINESS, _WARY_HOURS = 2.4, 60


class Sensitivity(Struct):
    """Each alarm raises the thresholds a little, and time lowers them as fast as the budget allows."""

    debt: float = 0.0  # alarms beyond the budget
    wariness: float = 0.0  # just after an alarm; its sign is that alarm's

    def threshold(
        self, direction: float, noise: float, default_floor: float, policy: Policy, heed: float = 1.0
    ) -> float:
        """How large a deviation must be, given what the meter's noise and its size each ask for.

        `heed` is how much of the debt this test answers for.
        """
        # A restless spell is not worth an alarm a day. A steady meter has little noise to magnify.
        if direction * self.wariness > 0:
            noise *= 1 + abs(self.wariness)
        factor = (
            _BASE
            * (1 + heed * (self.debt / _DEBT_SCALE) ** 2)
            * (_BASE_BUDGET / policy.false_alarms_per_month) ** _BUDGET_POWER
        )
        if policy.floor is None:
            return float(factor * hypot(noise, default_floor))
        return float(max(factor * hypot(noise, min(default_floor, policy.floor)), policy.floor))

    def pass_time(self, hours: float, policy: Policy) -> None:
        allowed = policy.false_alarms_per_month * hours / HOURS_PER_MONTH
        self.debt = max(0.0, self.debt * exp(-hours / _DEBT_HOURS) - allowed)
        self.wariness *= exp(-hours / _WARY_HOURS)

    def count_alarm(self) -> None:
        self.debt = min(_MOST_DEBT, self.debt + 1)

    def note_end(self, sign: int) -> None:
        self.wariness = sign * _WARINESS
