"""How a meter answers to the outdoor temperature."""

from math import isnan
from operator import mul, sub

from msgspec import Struct, field

from loadvane_models.detect.step import Step

TERMS = 4
_BLOCK_HOURS = 6  # each quarter of a working day, and of a day off, has a response of its own
_BLOCKS = 48 // _BLOCK_HOURS
_HEATING_BELOW, _COOLING_ABOVE, _HOT_ABOVE = 14.0, 14.0, 21.0
_MILD = 7.0
_QUICK_HOURS, _SLOW_HOURS = 2.5, 24.0
_STALE_HOURS = 6
_MEMORY_HOURS = 700  # of one block: about half a year of working days
_RIDGE = 90.0  # in squared degrees times hours: a response has to be earned
_PLAUSIBLE = 100.0


def terms(temperatures: tuple[float, float]) -> list[float]:
    """A bent line: heating follows the day's temperature, cooling the last hours', and steepens."""
    quick, slow = temperatures
    return [
        max(0.0, _HEATING_BELOW - slow),
        quick,
        max(0.0, quick - _COOLING_ABOVE),
        max(0.0, quick - _HOT_ABOVE),
    ]


class Response(Struct):
    """A ridge regression that forgets, solved by one Gauss-Seidel sweep for each sample."""

    gram: list[list[float]] = field(default_factory=lambda: [[0.0] * TERMS for _ in range(TERMS)])
    moments: list[float] = field(default_factory=lambda: [0.0] * TERMS)
    slopes: list[float] = field(default_factory=lambda: [0.0] * TERMS)

    def learn(self, departures: list[float], excess: float, hours: float) -> None:
        keep, slopes = 1 - hours / _MEMORY_HOURS, self.slopes
        for i, departure in enumerate(departures):
            weight = departure * hours
            self.gram[i] = row = [
                keep * a + weight * b for a, b in zip(self.gram[i], departures, strict=True)
            ]
            self.moments[i] = keep * self.moments[i] + weight * excess
            slopes[i] = 0.0
            slopes[i] = (self.moments[i] - sum(map(mul, row, slopes))) / (row[i] + _RIDGE)


class Weather(Struct):
    temperatures: tuple[float, float] | None = None
    silent_hours: float = 0.0
    coldest: float | None = None  # the range that has been learned from
    hottest: float | None = None
    # Totals that tell heating from cooling: the mean temperature under load against the plain mean.
    hours: float = 0.0
    degrees: float = 0.0
    load: float = 0.0
    loaded_degrees: float = 0.0
    responses: list[Response] = field(default_factory=lambda: [Response() for _ in range(_BLOCKS)])

    def observe(self, temperature: float, hours: float) -> tuple[float, float] | None:
        """Smooth the temperature as a building does. A short gap is bridged."""
        if isnan(temperature) or abs(temperature) > _PLAUSIBLE:
            self.silent_hours += hours
            if self.silent_hours > _STALE_HOURS:
                self.temperatures = None
        else:
            quick, slow = self.temperatures or (temperature, temperature)
            self.temperatures = (
                round(quick + (temperature - quick) * hours / _QUICK_HOURS, 2),
                round(slow + (temperature - slow) * hours / _SLOW_HOURS, 3),
            )
            self.silent_hours = 0.0
        return self.temperatures

    def effect(self, step: Step, usual: list[float] | None) -> float:
        """What the step's weather adds to the load, compared with the `usual` terms of that hour."""
        if step.temperatures is None or usual is None:
            return 0.0
        slopes = self.responses[step.hour // _BLOCK_HOURS].slopes
        return float(sum(map(mul, slopes, map(sub, terms(step.temperatures), usual))))

    def learn(self, step: Step, departures: list[float], excess: float, hours: float) -> None:
        self.responses[step.hour // _BLOCK_HOURS].learn(departures, excess, hours)

    def note_seen(self, temperatures: tuple[float, float], load: float, hours: float) -> None:
        quick, slow = temperatures
        self.hours += hours
        self.degrees += hours * slow
        self.load += abs(load)
        self.loaded_degrees += abs(load) * slow
        self.coldest = slow if self.coldest is None else min(self.coldest, slow)
        self.hottest = quick if self.hottest is None else max(self.hottest, quick)

    def unheard_of(self, temperatures: tuple[float, float]) -> float:
        """By how many degrees it is hotter or colder than in any step learned."""
        if self.coldest is None or self.hottest is None:
            return 0.0
        quick, slow = temperatures
        return max(0.0, quick - max(self.hottest, _COOLING_ABOVE), min(self.coldest, _HEATING_BELOW) - slow)

    def is_first_cold(self) -> bool:
        """Whether this may be the first day of heating that the meter has ever seen."""
        if self.temperatures is None or self.coldest is None:
            return False
        return self.coldest > _MILD and self.temperatures[1] < min(self.coldest + 2, _HEATING_BELOW + 2)

    def is_out_of_season(self) -> bool:
        """Whether plant that is known to heat has no cause to run, or plant that is known to cool."""
        if self.temperatures is None or not self.load:
            return False
        leaning, slow = self.loaded_degrees / self.load - self.degrees / self.hours, self.temperatures[1]
        return (leaning < -2 and slow > _HOT_ABOVE - 2) or (leaning > 2 and slow < _MILD)
