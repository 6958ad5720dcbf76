"""The energy signature: what each hour has drawn, over the years, at each daily mean temperature.

The profile knows only the last weeks, and a day's change in the weather moves a heavy building less than
a season's does. So in autumn the load outruns the profile, but not what it drew in last winter's cold.
"""

from math import floor

from msgspec import Struct

from loadvane_models.detect.step import Step, rounded

_KNOT_DEGREES = 4.0
_LEAST_DAYS, _MOST_DAYS = 3.0, 40.0


class Knot(Struct, array_like=True):
    """For each hour of a working day and of a day off."""

    loads: list[float]
    days: list[float]


class Signature(Struct):
    knots: dict[int, Knot] = {}  # by temperature

    def at(self, step: Step) -> float | None:
        """None if the hour has seldom been seen in such weather."""
        known = [
            (knot.loads[step.hour], share)
            for n, share in _around(step)
            if (knot := self.knots.get(n)) and knot.days[step.hour] >= _LEAST_DAYS
        ]
        weight = sum(share for _, share in known)
        return sum(load * share for load, share in known) / weight if weight > 0.5 else None

    def learn(self, step: Step, value: float, hours: float) -> None:
        for n, share in _around(step):
            knot, hour = self.knots.setdefault(n, Knot([0.0] * 48, [0.0] * 48)), step.hour
            weight = round(share * hours, 3)
            if weight:
                days = knot.days[hour] = min(round(knot.days[hour] + weight, 3), _MOST_DAYS)
                knot.loads[hour] = rounded(knot.loads[hour] + (value - knot.loads[hour]) * weight / days)


def _around(step: Step) -> list[tuple[int, float]]:
    """The knots on either side of the step's temperature, with their shares."""
    if step.temperatures is None:
        return []
    place = step.temperatures[2] / _KNOT_DEGREES
    return [(floor(place), 1 - place % 1), (floor(place) + 1, place % 1)]
