"""How a meter answers to the outdoor temperature.

The answer is learned from the change since the same hour of the last like day. A steady fault cancels out
of that change, so this can go on at once and under alarm, and the first hot days teach the next ones.
"""

from math import isnan
from operator import sub

from msgspec import Struct, field

from loadvane_models.detect.response import Response, terms
from loadvane_models.detect.step import Day, Step, Temperatures

_BLOCK_HOURS = 6  # each quarter of a working day, and of a day off, has a response of its own
_QUICK_HOURS, _SLOW_HOURS = 3.0, 24.0
_STALE_HOURS = 6
_PLAUSIBLE = 100.0
_FELT_DEGREES = 1.5
_ERRORS = 1.0
_GAIN_SAMPLES, _GAIN_DOUBT = 60, 0.05
_COLD, _NEUTRAL, _WARM, _HOT = 7.0, 15.0, 19.0, 21.0
_SWING = 3.0


def heat_wave(temperatures: Temperatures, usual: list[float] | None) -> float:
    """By how many degrees it is both hot and hotter than usual. Cooling then grows faster than any slope."""
    now, quick, _ = temperatures
    return max(0.0, max(now, quick) - max(_HOT, usual[0] + _SWING)) if usual else 0.0


class Hour(Struct, array_like=True):
    """An hour's last sample, and its share of its block's response: plant may start within a block."""

    value: float
    temperatures: Temperatures
    in_alarm: bool
    product: float = 0.0
    square: float = 0.0
    gain: float = 1.0


class Weather(Struct):
    temperatures: Temperatures | None = None
    silent_hours: float = 0.0
    responses: list[Response] = field(default_factory=lambda: [Response() for _ in range(48 // _BLOCK_HOURS)])
    hours: dict[int, Hour] = {}
    coldest: float | None = None  # the range under which the profile was learned
    hottest: float | None = None
    # Totals that tell heating from cooling: the mean temperature under load against the plain mean.
    steps: int = 0
    degrees: float = 0.0
    load: float = 0.0
    loaded_degrees: float = 0.0

    def observe(self, temperature: float, hours: float) -> Temperatures | None:
        """Smooth the temperature as a building does. A short gap is bridged."""
        if isnan(temperature) or abs(temperature) > _PLAUSIBLE:
            self.silent_hours += hours
            if self.silent_hours > _STALE_HOURS:
                self.temperatures = None
        else:
            _, quick, slow = self.temperatures or (temperature,) * 3
            self.temperatures = (
                round(temperature, 2),
                round(quick + (temperature - quick) * hours / _QUICK_HOURS, 2),
                round(slow + (temperature - slow) * hours / _SLOW_HOURS, 3),
            )
            self.silent_hours = 0.0
        return self.temperatures

    def effect(self, step: Step, usual: list[float] | None) -> float:
        """What the step's weather adds to the load, compared with the `usual` terms of that hour."""
        if step.temperatures is None or usual is None:
            return 0.0
        hour = step.hour
        effect = self.responses[hour // _BLOCK_HOURS].apply(list(map(sub, terms(step.temperatures), usual)))
        return effect * self.hours[hour].gain if hour in self.hours else effect

    def doubt(self, step: Step, usual: list[float] | None) -> float:
        """How far off `effect` may be: the slopes are estimates, and sun and wind are worth some degrees."""
        if step.temperatures is None or usual is None or step.hour not in self.hours:
            return 0.0
        response, (now, quick, slow) = self.responses[step.hour // _BLOCK_HOURS], step.temperatures
        here = terms(step.temperatures)
        nearby = (terms((now + by, quick + by, slow + by)) for by in (-_FELT_DEGREES, _FELT_DEGREES))
        felt = max(abs(response.apply(list(map(sub, there, here)))) for there in nearby)
        return felt * self.hours[step.hour].gain + _ERRORS * response.uncertainty(list(map(sub, here, usual)))

    def learn(self, step: Step, value: float, size: float, in_alarm: bool) -> None:
        """Take one step of each hour."""
        if step.temperatures is None or step.day > Day.REST:
            return
        hour = self.hours.get(step.hour)
        if hour is None:
            self.hours[step.hour] = Hour(value, step.temperatures, in_alarm)
            return
        # Plant that is switched off says nothing about how it answers when it is on, and the change
        # into or out of an alarm is the fault's.
        if size and (value or hour.value) and in_alarm == hour.in_alarm:
            response, change = self.responses[step.hour // _BLOCK_HOURS], value - hour.value
            departures = list(map(sub, terms(step.temperatures), terms(hour.temperatures)))
            foreseen, doubt = response.apply(departures), response.noise**2 + (_GAIN_DOUBT * size) ** 2
            hour.product += (foreseen * change - hour.product) / _GAIN_SAMPLES
            hour.square += (foreseen**2 - hour.square) / _GAIN_SAMPLES
            hour.gain = min(2.5, max(0.0, (hour.product + doubt / 10) / (hour.square + doubt / 10)))
            response.learn(departures, change, size)
        hour.value, hour.temperatures, hour.in_alarm = value, step.temperatures, in_alarm

    def note_seen(self, temperatures: Temperatures, load: float) -> None:
        _, quick, slow = temperatures
        self.steps += 1
        self.degrees += slow
        self.load += abs(load)
        self.loaded_degrees += abs(load) * slow
        self.coldest = quick if self.coldest is None else min(self.coldest, quick)
        self.hottest = quick if self.hottest is None else max(self.hottest, quick)

    def unheard_of(self, temperatures: Temperatures) -> float:
        """By how many degrees it is hotter or colder than in any step of the profile."""
        if self.coldest is None or self.hottest is None:
            return 0.0
        now, quick, _ = temperatures
        heat, cold = (
            max(now, quick) - max(self.hottest, _NEUTRAL - 2),
            min(self.coldest, _WARM) - min(now, quick),
        )
        return max(0.0, heat, cold)

    def is_first_cold(self) -> bool:
        """Whether this may be the first day of heating that the meter has ever seen."""
        if self.temperatures is None or self.coldest is None:
            return False
        return self.coldest > _COLD / 2 and self.temperatures[2] < _NEUTRAL

    def is_out_of_season(self) -> bool:
        """Whether plant that is known to heat has no cause to run, or plant that is known to cool."""
        if self.temperatures is None or not self.load:
            return False
        leaning, slow = self.loaded_degrees / self.load - self.degrees / self.steps, self.temperatures[2]
        return (leaning < -2 and slow > _WARM) or (leaning > 2 and slow < _COLD)
