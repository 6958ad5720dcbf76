"""A meter's usual day: a level for each slot of a working day and of a day off."""

from copy import deepcopy

from msgspec import Struct, field

from loadvane_models.detect.response import terms
from loadvane_models.detect.step import Day, Step, clipped, rounded
from loadvane_models.detect.weather import Weather

RATE = 0.11  # of each like day
_WEEKDAY_RATE = 0.12
_WEEKDAY_FADE = 0.2
_SETTLED_VISITS = 4


class Profile(Struct):
    levels: dict[int, float] = {}  # by slot
    visits: dict[int, int] = {}
    weekdays: list[float] = field(default_factory=lambda: [0.0] * (7 * 24))  # what each weekday adds
    climate: dict[int, list[float]] = {}  # by hour: the weather under which the levels were learned

    def level(self, step: Step) -> float | None:
        """The load in usual weather, or None if no such step has been seen."""
        level = self.levels.get(step.slot)
        if level is None or step.day > Day.REST:
            return level
        return level + self.weekdays[step.weekday * 24 + step.minute // 60]

    def expect(self, step: Step, weather: Weather) -> float | None:
        level = self.level(step)
        return None if level is None else level + weather.effect(step, self.climate.get(step.hour))

    def swing(self, step: Step) -> float:
        """What a working day adds to a day off, at the time of this step of a day off."""
        rest = self.levels.get(step.slot, 0.0)
        return max(0.0, self.levels.get(step.minute, rest) - rest)

    def learn(self, step: Step, value: float, weather: Weather, limit: float, hours: float) -> None:
        """Move towards the value. Once settled, no more than `limit` of a surprise is believed."""
        slot, level = step.slot, self.level(step)
        visits = self.visits[slot] = min(self.visits.get(slot, 0) + 1, 99)
        rate, usual = max(RATE, 1 / visits), self.climate.get(step.hour)
        effect = weather.effect(step, usual)
        surprise = value - effect - (level or 0.0)
        if visits > _SETTLED_VISITS:
            surprise = clipped(surprise, limit)
            index = step.weekday * 24 + step.minute // 60
            self.weekdays[index] += _WEEKDAY_RATE * hours * (surprise - _WEEKDAY_FADE * self.weekdays[index])
        # The level takes in this share of the weather's effect, as the climate takes in the weather.
        self.levels[slot] = rounded(self.levels.get(slot, 0.0) + rate * (surprise + effect))
        if step.temperatures is not None:
            now = terms(step.temperatures)
            pairs = zip(usual or now, now, strict=True)
            self.climate[step.hour] = [old + rate * hours * (new - old) for old, new in pairs]
            weather.note_seen(step, step.temperatures, value)

    def shifted(self, shifts: dict[int, float]) -> "Profile":
        """A copy with these slots moved."""
        copy = deepcopy(self)
        copy.levels = {slot: rounded(level + shifts.get(slot, 0.0)) for slot, level in self.levels.items()}
        return copy

    def unsettle(self, visits: int) -> None:
        """Learn quickly again, as if each slot had been seen only so often."""
        self.visits = {slot: min(count, visits) for slot, count in self.visits.items()}
