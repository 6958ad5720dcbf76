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
_PER_UNHEARD_DEGREE = 0.06  # of the size
_PROVEN_SAMPLES = 30
_GAIN_SAMPLES, _GAIN_DOUBT = 60, 0.05
_COLD, _NEUTRAL, _WARM, _HOT = 7.0, 15.0, 19.0, 21.0
_SWING = 3.0
_LEANING = 2.0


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
    ranges: dict[int, tuple[float, float]] = {}  # by block: the coldest and hottest that its load is known in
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
        response = self.responses[step.hour // _BLOCK_HOURS]
        felt = _FELT_DEGREES * response.steepness(step.temperatures) * self.hours[step.hour].gain
        return felt + response.uncertainty(list(map(sub, terms(step.temperatures), usual)))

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

    def note_seen(self, step: Step, temperatures: Temperatures, load: float) -> None:
        self.steps += 1
        self.degrees += temperatures[2]
        self.load += abs(load)
        self.loaded_degrees += abs(load) * temperatures[2]
        self.widen_range(step, temperatures)

    def widen_range(self, step: Step, temperatures: Temperatures) -> None:
        block, quick = step.hour // _BLOCK_HOURS, temperatures[1]
        coldest, hottest = self.ranges.get(block, (quick, quick))
        self.ranges[block] = min(coldest, quick), max(hottest, quick)

    def unheard_of(self, step: Step, size: float) -> float:
        """What it may add to the load that it is hotter or colder than this part of the day has known."""
        known = self.ranges.get(step.hour // _BLOCK_HOURS)
        if known is None or step.temperatures is None:
            return 0.0
        # What a working day has known holds for a day off, but not the reverse: the plant may have been off.
        working = self.ranges.get(step.hour % 24 // _BLOCK_HOURS, known)
        coldest, hottest, (now, quick, _) = min(*known, *working), max(*known, *working), step.temperatures
        degrees = max(max(now, quick) - max(hottest, _NEUTRAL - 2), min(coldest, _WARM) - min(now, quick))
        if degrees <= 0:
            return 0.0
        # The nights of a first summer show what its first cold afternoon will take.
        slopes = (r.steepness(step.temperatures) for r in self.responses if r.samples >= _PROVEN_SAMPLES)
        return degrees * max([_PER_UNHEARD_DEGREE * size, *slopes])

    def is_first_cold(self) -> bool:
        """Whether this may be the first day of heating that the meter has ever seen."""
        if self.temperatures is None or not self.ranges:
            return False
        return min(self.ranges.values())[0] > _COLD / 2 and self.temperatures[2] < _NEUTRAL

    def may_be_off(self) -> bool:
        """Whether it is mild enough to switch off plant that is known to heat, or to cool."""
        return self._is_idle_weather(_NEUTRAL, _NEUTRAL)

    def is_out_of_season(self) -> bool:
        """Whether such plant has no cause at all to run."""
        return self._is_idle_weather(_WARM, _COLD)

    @property
    def season(self) -> int:
        """-1 for plant that is known to heat, 1 for plant that is known to cool, or else 0."""
        leaning = self.loaded_degrees / self.load - self.degrees / self.steps if self.load else 0.0
        return (leaning > _LEANING) - (leaning < -_LEANING)

    def _is_idle_weather(self, heats_below: float, cools_above: float) -> bool:
        if self.temperatures is None or not (season := self.season):
            return False
        return self.temperatures[2] > heats_below if season < 0 else self.temperatures[2] < cools_above
