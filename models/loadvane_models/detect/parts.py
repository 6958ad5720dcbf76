"""A cheap expectation for each sub-meter, which tells where its parent's excess is."""

from msgspec import Struct

from loadvane_models.detect.profile import RATE
from loadvane_models.detect.step import Step, rounded

_WEATHER_HOURS = 1000
_LEAST_SHARE = 0.2
_LEAST_SWING = 0.1  # of the parent's


class Part(Struct):
    name: str
    levels: dict[int, float] = {}  # by slot
    covariance: float = 0.0  # with the weather's effect on the parent
    variance: float = 0.0

    def excess(self, slot: int, value: float | None, effect: float) -> float:
        """The reading less its level, and less its share of the weather's effect on the parent."""
        if value is None or slot not in self.levels:
            return 0.0
        share = min(1.0, max(0.0, self.covariance / self.variance)) if self.variance else 0.0
        return value - self.levels[slot] - share * effect


class Parts(Struct):
    """The sub-meters, in the order of `Step.parts`."""

    members: list[Part] = []

    def arrange(self, readings: dict[str, float | None]) -> tuple[float | None, ...]:
        known = {part.name for part in self.members}
        self.members += [Part(name) for name in readings if name not in known]
        values = (readings.get(part.name) for part in self.members)
        return tuple(None if value is None else rounded(value) for value in values)

    def excesses(self, step: Step, effect: float) -> dict[str, float]:
        pairs = zip(self.members, step.parts, strict=False)  # an older step knows fewer parts
        return {part.name: part.excess(step.slot, value, effect) for part, value in pairs}

    def uses(self, step: Step, swing: float) -> list[float]:
        """On a day off: how far towards a working day each part is, of those that add to the `swing`."""
        uses = []
        for part, value in zip(self.members, step.parts, strict=False):
            rest = part.levels.get(step.slot)
            if value is not None and rest is not None:
                own = part.levels.get(step.minute, rest) - rest
                if own > _LEAST_SWING * swing:
                    uses.append((value - rest) / own)
        return uses

    def learn(self, step: Step, effect: float, visits: int, hours: float) -> None:
        slot, rate, keep = step.slot, max(RATE, 1 / visits), 1 - hours / _WEATHER_HOURS
        for part, value in zip(self.members, step.parts, strict=False):
            if value is not None:
                surprise = value - part.levels.setdefault(slot, value)
                part.levels[slot] = rounded(part.levels[slot] + rate * surprise)
                part.covariance = keep * part.covariance + effect * surprise
                part.variance = keep * part.variance + effect * effect

    def shift(self, shifts: dict[int, float], shares: dict[str, float]) -> None:
        """Follow the parent to a new level, each part by its share of the change."""
        for part in self.members:
            share = shares.get(part.name, 0.0)
            part.levels = {slot: level + share * shifts.get(slot, 0.0) for slot, level in part.levels.items()}


def shares_of(total: float, excesses: dict[str, float]) -> dict[str, float]:
    """The parts with a fifth of the total or more, largest first. Together they have at most all of it."""
    shares = {name: part / total for name, part in excesses.items() if total and part / total >= _LEAST_SHARE}
    whole = max(1.0, sum(shares.values()))
    return {name: shares[name] / whole for name in sorted(shares, key=lambda name: -shares[name])}
