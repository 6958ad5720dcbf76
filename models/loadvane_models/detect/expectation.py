"""What a meter should read, in a way that does not follow its recent readings.

A step is learned only some days after it was judged. By then an alarm has had time to mark it as not to
be trusted, so neither a fault nor its slow beginning becomes normal.
"""

from collections.abc import Iterable
from math import hypot, sqrt
from typing import NamedTuple

from msgspec import Struct, field

from loadvane_models.detect.holidays import Holidays
from loadvane_models.detect.last_year import LastYear
from loadvane_models.detect.parts import Parts
from loadvane_models.detect.profile import Profile
from loadvane_models.detect.signature import Signature
from loadvane_models.detect.spread import Size, Spread
from loadvane_models.detect.step import Day, Step
from loadvane_models.detect.volatility import Volatility
from loadvane_models.detect.weather import Weather, heat_wave
from loadvane_models.series.calendar import Moment

DELAY_HOURS = 5 * 24
_LEARNING_HOURS = 4 * 24
_BELIEVED_SPREADS = 2.0
_CLEAR_CHANGE = 2.5
_WEATHER_DOUBT = 0.35  # of the weather's effect
_WEATHER_DRIVEN = 0.13  # of the size, for the weather's usual effect
_LEAST_DOUBT, _MOST_DOUBT = 0.5, 2.0
_SOME_DEPENDENCE = 0.25  # other meters are spared the memory for a signature
_PROVEN_HOURS = 120 * 24  # a younger meter may not have seen its season yet
_PER_HEAT_WAVE_DEGREE = 0.035  # of the size
_UNSEEN_CHANGES = 3.0  # without a thermometer, a spell of weather is worth this many days' changes
_HOLIDAY_SAVING = 0.5  # of the load of a day off
_SETTLING_DAYS = 14
_NEW_PERIOD_HOURS = 7 * 24
_STALE_DAYS = 28
_MOST_PERIODS = 6
_GRADUAL = 0.7  # of the doubt about the weather


class Normal(NamedTuple):
    """The expected load, and the range that is explained without any appeal to noise."""

    expected: float
    low: float
    high: float
    spread: float
    gradual: float  # the part of the range, on each side, that is for weather which takes hours to act

    def beyond(self, value: float, *, at_once: bool = False) -> float:
        """The excess that is left unexplained; with `at_once`, of a load that got there in a jump."""
        low, high = (self.low + self.gradual, self.high - self.gradual) if at_once else (self.low, self.high)
        return value - high if value > high else value - low if value < low else 0.0


class Expectation(Struct):
    profile: Profile = field(default_factory=Profile)
    period: str = ""
    other_periods: dict[str, tuple[int, Profile]] = {}  # with the day on which each was left
    alternative: Profile | None = None  # habits that pass as well, for a while after a change
    alternative_until: int = 0
    weather: Weather = field(default_factory=Weather)
    usual_effect: float = 0.0
    volatility: Volatility = field(default_factory=Volatility)
    signature: Signature = field(default_factory=Signature)
    holidays: Holidays = field(default_factory=Holidays)
    last_year: LastYear = field(default_factory=LastYear)
    parts: Parts = field(default_factory=Parts)
    size: Size = field(default_factory=Size)
    spread: Spread = field(default_factory=lambda: Spread(rate=0.1))
    precision: float = 0.0  # the mean of 1 / spread²
    pending: list[Step] = []  # the latest steps, gaps included
    today: int = 0
    goes_negative: bool = False
    learning_hours: float = _LEARNING_HOURS  # still to go before deviations are judged
    settled_hours: float = 0.0

    def begin(self, moment: Moment, temperature: float, hours: float) -> Step:
        """Learn the steps that have waited long enough, and add a record for the new one."""
        if moment.day != self.today:
            self.today = moment.day
            self.holidays.end_day()
            self.volatility.end_day(self.size.value)
            self.last_year.turn_to(moment.day, self.size.value, self.spread.pooled)
            if moment.day > self.alternative_until:
                self.alternative = None
        if moment.period != self.period and not moment.closed:
            self._enter(moment.period, hours)
        # A young profile needs every step soon, so the delay grows with its age.
        self._learn_all_but(round(min(DELAY_HOURS, self.settled_hours / 2) / hours), hours)
        step = Step.at(moment)
        step.temperatures = self.weather.observe(temperature, hours)
        self.pending.append(step)
        return step

    def normal(self, step: Step, shifts: Iterable[float] = ()) -> Normal | None:
        """None if no such step has been seen. The expected load moved by any of `shifts` is normal too."""
        level = self.profile.level(step)
        if level is None:
            return None
        size, effect = self.size.value, self.effect(step)
        low = high = expected = level + effect if self.goes_negative else max(0.0, level + effect)
        if self.alternative and (other := self.alternative.expect(step, self.weather)) is not None:
            low, high = min(low, other), max(high, other)
        for shift in shifts:
            low, high = min(low, expected + shift), max(high, expected + shift)
        if step.day > Day.REST:
            swing = self.profile.swing(step)
            high += swing * self.holidays.allowed_use(self.parts.uses(step, swing))
            low -= abs(low) * (1.0 if step.day is Day.CLOSED else _HOLIDAY_SAVING)
        degree = self.seasonality
        if degree and (usual := self._in_such_weather(step, expected)) is not None:
            usual = expected + degree * (usual - expected)
            low, high = min(low, usual), max(high, usual)
        # A main meter may lean to a season too, but it is steady, and is never switched off.
        if self.volatility.degree and self.weather.may_be_off():
            low = min(low, 0.0)
        doubt, (fall, rise) = self._weather_doubt(step, effect), self.last_year.allowance(step)
        high += rise + doubt + self.weather.unheard_of(step, size) + self._heat_wave(step)
        # A thermostat does make jumps out of the weather, and a young meter may yet turn out to have one.
        gradual = _GRADUAL * (1 - degree) * doubt if self.size.hours > _PROVEN_HOURS else 0.0
        return Normal(expected, low + fall - doubt, high, self.spread.at(step, size), gradual)

    def weather_may_explain(self, step: Step, effect: float, sign: int) -> float:
        """Of this step's deviation. New weather is allowed for on any meter, but is no cause on most."""
        size, reach = self.size.value, self._weather_doubt(step, effect)
        if sign > 0:
            reach += self.weather.unheard_of(step, size)
        reach *= min(1.0, max(self._dependence, abs(effect) / (_WEATHER_DRIVEN * size or 1.0)))
        if sign > 0:
            reach += self._heat_wave(step)
        return min(reach, max(0.0, sign * step.excess))

    def _in_such_weather(self, step: Step, expected: float) -> float | None:
        """A second opinion for heating and cooling. Without a thermometer, yesterday gives it."""
        return self.signature.at(step) if step.temperatures else expected * self.volatility.lately

    def _weather_doubt(self, step: Step, effect: float) -> float:
        """How much less or more than its expected effect the weather could account for."""
        if step.temperatures is None:
            swing = self.volatility.degree * self.volatility.usual_change
            load = max(abs(self.profile.level(step) or 0.0), self.size.value)
            return max(2 * self.usual_effect, _UNSEEN_CHANGES * swing * load)
        doubt = hypot(_WEATHER_DOUBT * effect, self.weather.doubt(step, self.profile.climate.get(step.hour)))
        # A meter that lives by the weather also feels sun, wind and season, which are not measured.
        least = _LEAST_DOUBT if self.size.hours > _PROVEN_HOURS else _MOST_DOUBT
        return doubt * min(_MOST_DOUBT, max(least, self._dependence))

    def _heat_wave(self, step: Step) -> float:
        if step.temperatures is None:
            return 0.0
        degrees = heat_wave(step.temperatures, self.profile.climate.get(step.hour))
        return _PER_HEAT_WAVE_DEGREE * degrees * self.size.value

    @property
    def scale(self) -> float:
        """The size from which default floors are taken: larger where the weather moves the load more."""
        return self.size.value * min(_MOST_DOUBT, max(1.0, self._dependence))

    @property
    def seasonality(self) -> float:
        """From 0 to 1: how surely this is heating or cooling."""
        return 1.0 if self.weather.season else self.volatility.degree

    @property
    def _dependence(self) -> float:
        return self.usual_effect / (_WEATHER_DRIVEN * self.size.value or 1.0)

    def steadiness(self, normal: Normal) -> float:
        """How telling this hour is, where 1 is an ordinary hour."""
        return min(2.0, max(0.2, sqrt(1 / normal.spread**2 / self.precision))) if self.precision else 1.0

    def effect(self, step: Step) -> float:
        return self.weather.effect(step, self.profile.climate.get(step.hour))

    def note(self, step: Step, value: float, hours: float, in_alarm: bool) -> None:
        """Take in what any sound reading may teach, under alarm or not."""
        self.goes_negative |= value < 0
        if step.day is Day.WORKING:
            self.volatility.add(value, hours)
        if step.expected is not None and self.learning_hours <= 0:
            self.last_year.record(step)
            if step.day is Day.HOLIDAY:
                self.holidays.add(step.excess, self.profile.swing(step))
            elif step.temperatures and abs(step.excess) < self.spread.at(step, self.size.value):
                self.weather.widen_range(step, step.temperatures)
        if (step.minute + 30) % 60 < 60 * hours or hours >= 1:
            self.weather.learn(step, value, self.size.value, in_alarm)

    def note_healthy(self, step: Step, value: float, hours: float, idle: bool) -> None:
        """Take in the size and the noise of a step that is under no alarm."""
        self.size.learn(value, hours)
        if step.expected is not None:
            self.volatility.add_healthy(value, step.expected, hours)
        if self.learning_hours > 0:
            self.learning_hours -= hours
        else:
            self.settled_hours += hours
        if step.expected is not None and step.day <= Day.REST and not idle:
            self.spread.learn(step, step.excess, self.size.value, hours)
            precision = 1 / self.spread.at(step, self.size.value) ** 2
            self.precision += (precision - self.precision) * hours / min(self.settled_hours + hours, 7 * 24)

    def trust(self, steps: int, trusted: bool) -> None:
        """Say whether the latest steps may be learned."""
        for step in self.pending[max(0, len(self.pending) - steps) :]:
            step.trusted = trusted

    def move_to(self, profile: Profile) -> None:
        """Change habits at once. The steps that were waiting belong to the old ones."""
        self.profile = profile
        self.trust(len(self.pending), False)

    def tolerate(self, profile: Profile, days: float = _SETTLING_DAYS) -> None:
        self.alternative, self.alternative_until = profile, self.today + round(days)

    def relearn(self, hours: float = _LEARNING_HOURS) -> None:
        """Judge no deviation for a while, and learn the profile and its noise afresh."""
        self.profile.unsettle(0)
        self.spread = Spread(self.spread.rate)
        self.learning_hours, self.settled_hours = hours, 0.0

    def _enter(self, period: str, hours: float) -> None:
        self._learn_all_but(0, hours)
        leaving = self.profile
        self.other_periods[self.period] = (self.today, leaving)
        self.period = period
        if period in self.other_periods:
            left, self.profile = self.other_periods.pop(period)
            if self.today - left > _STALE_DAYS:
                self.profile.unsettle(2)
                self.tolerate(leaving.shifted({}))
        else:
            self.profile = leaving.shifted({})
            self.profile.unsettle(0)
            self.learning_hours = _NEW_PERIOD_HOURS if leaving.levels else _LEARNING_HOURS
            self.settled_hours = 0.0
        if len(self.other_periods) >= _MOST_PERIODS:
            del self.other_periods[min(self.other_periods, key=lambda name: self.other_periods[name][0])]

    def _learn_all_but(self, keep: int, hours: float) -> None:
        while len(self.pending) > keep:
            step = self.pending.pop(0)
            # Holidays and closures are judged as days off, but are too unlike each other to teach anything.
            if step.trusted and step.value is not None and step.day <= Day.REST:
                effect, size = self.effect(step), self.size.value
                limit = _BELIEVED_SPREADS * self.spread.at(step, size) + 0.02 * size
                if max(map(abs, self.last_year.allowance(step))) > _CLEAR_CHANGE * limit:
                    # Last year's change must be learned before its allowance ends.
                    self.profile.visits[step.slot] = min(self.profile.visits.get(step.slot, 0), 1)
                self.profile.learn(step, step.value, self.weather, limit, hours)
                if self.volatility.degree or self._dependence > _SOME_DEPENDENCE:
                    self.signature.learn(step, step.value, hours)
                self.parts.learn(step, effect, self.profile.visits[step.slot], hours)
                if step.temperatures is not None:
                    self.usual_effect += (
                        (abs(effect) - self.usual_effect) * hours / min(self.size.hours + hours, 14 * 24)
                    )
