"""Combines a meter's forecasts by their recent errors, and learns a 90 % interval around the result."""

from math import copysign, exp, inf, isclose

from msgspec import Struct, field

from loadvane_models.forecast.history import IMPOSSIBLE
from loadvane_models.series.calendar import Moment

PROFILE = "profile"
GA_TCN = "ga_tcn"
CLUSTER_ENSEMBLE = "cluster_ensemble"
BLEND = "blend"
LAST_VALUE = "last_value"

_MEMORY = 300  # steps over which errors are averaged
_PROBATION = 12  # steps that a new member is watched for before it may join
_SHARPNESS = 10  # a member with 7 % more error gets half the weight
_PROFILE_HANDICAP = 1.2  # the trained members have its forecast among their inputs already
_TOLERANCE = 0.1
_HABIT_RATE = 0.15
_HABIT_SHARE = 0.17
_OUTLIER = 15  # no miss counts for more than this many usual ones
_TAIL = 0.05
_HOUR_MEMORY = 25
_UNREST_MEMORY = 12
_CALIBRATION_RATE = 0.04
_FIRST_REACH = 2.2
_REACH_LIMITS = (0.3, 12.0)


class Forecast(Struct, frozen=True):
    value: float
    lower: float
    upper: float


class _Average(Struct, array_like=True):
    """A plain mean at first, and an exponential one once `memory` values are in."""

    value: float = 0.0
    count: int = 0

    def add(self, value: float, memory: int) -> None:
        self.count = min(self.count + 1, memory)
        self.value += (value - self.value) / self.count


class Blend(Struct):
    """One meter's state, in plain numbers.

    The interval is the usual miss at this hour on this kind of day, times how unsettled the last hours were,
    times a reach on each side that grows with every reading outside it and shrinks with every one inside.
    """

    errors: dict[str, _Average] = field(default_factory=dict)
    # Each trained member's error less the profile's on the same steps, so that newcomers compare fairly.
    excess: dict[str, _Average] = field(default_factory=dict)
    joined: list[str] = field(default_factory=list)
    present: list[str] = field(default_factory=list)
    # The usual miss in each hour of days off, then of working days.
    hours: list[_Average] = field(default_factory=lambda: [_Average() for _ in range(48)])
    # How far readings have lately been above the forecast in each of those hours: a habit not yet trained on.
    habits: list[float] = field(default_factory=lambda: [0.0] * 48)
    unrest: _Average = field(default_factory=lambda: _Average(1.0, _UNREST_MEMORY))
    reach_below: float = _FIRST_REACH
    reach_above: float = _FIRST_REACH
    last_value: float | None = None
    been_negative: bool = False

    @property
    def is_trained(self) -> bool:
        return any(weight > 0 for member, weight in self.weights().items() if member != PROFILE)

    def weights(self) -> dict[str, float]:
        """The shares of the members that took part in the last step."""
        return self._weights(self.present or [PROFILE])

    def recent_errors(self) -> dict[str, float]:
        """The recent mean absolute error of the blend, the last value and each member."""
        return {name: error.value for name, error in self.errors.items()}

    def combine(self, members: dict[str, float], moment: Moment) -> Forecast:
        value = sum(members[name] * weight for name, weight in self._weights(list(members)).items())
        value += _HABIT_SHARE * self.habits[_hour(moment)]
        miss = self._usual_miss(moment) * (1 + self.unrest.value) / 2 if self.errors else abs(value) / 10
        lower, upper = value - self.reach_below * miss, value + self.reach_above * miss
        if self.been_negative:
            return Forecast(value, lower, upper)
        return Forecast(max(value, 0.0), max(lower, 0.0), max(upper, 0.0))

    def learn(self, members: dict[str, float], forecast: Forecast, moment: Moment, actual: float) -> None:
        if abs(actual) >= IMPOSSIBLE:
            return
        hour = _hour(moment)
        # A meter at rest, such as heating in summer, says nothing of the errors to come once it moves.
        if actual == self.last_value and all(isclose(guess, actual) for guess in members.values()):
            self.habits[hour] = 0.0
        else:
            usual = self._usual_miss(moment)
            miss = self._learn_errors(members, forecast, actual)
            self._calibrate(forecast, moment, actual, miss, usual)
            self._review_members()
            bounded = copysign(min(miss, 1.5 * usual), actual - forecast.value)
            self.habits[hour] += _HABIT_RATE * (bounded - self.habits[hour])
        self.present = list(members)
        self.last_value = actual
        self.been_negative |= actual < 0

    def _learn_errors(self, members: dict[str, float], forecast: Forecast, actual: float) -> float:
        """Returns the blend's miss, as it was counted."""
        overall = self.errors.get(BLEND, _Average())
        # Until there is a usual miss to go by, the size of the load bounds what one step can teach.
        unproven = abs(forecast.value) if overall.count < _PROBATION else 0.0
        limit = max(_OUTLIER * overall.value, unproven) or inf
        guesses = members | {BLEND: forecast.value}
        if self.last_value is not None:
            guesses[LAST_VALUE] = self.last_value
        misses = {name: min(abs(actual - guess), limit) for name, guess in guesses.items()}
        for name, miss in misses.items():
            self.errors.setdefault(name, _Average()).add(miss, _MEMORY)
            if name in members and name != PROFILE and PROFILE in members:
                self.excess.setdefault(name, _Average()).add(miss - misses[PROFILE], _MEMORY)
        return misses[BLEND]

    def _baseline(self) -> float:
        return self.errors[PROFILE].value if PROFILE in self.errors else 0.0

    def _review_members(self) -> None:
        """A member joins by beating the profile, and leaves only when it is clearly worse."""
        tolerance = _TOLERANCE * self._baseline()
        self.joined = [
            name
            for name, excess in self.excess.items()
            if excess.count >= _PROBATION and excess.value < (tolerance if name in self.joined else 0)
        ]

    def _weights(self, members: list[str]) -> dict[str, float]:
        baseline = self._baseline()
        errors = {PROFILE: _PROFILE_HANDICAP * baseline} if PROFILE in members else {}
        for name in members:
            if name in self.joined:
                errors[name] = max(baseline + self.excess[name].value, baseline / 10)
        errors = errors or dict.fromkeys(members, 0.0)
        least = min(errors.values())
        merits = {name: (least / error) ** _SHARPNESS if error else 1.0 for name, error in errors.items()}
        total = sum(merits.values())
        return {name: merits.get(name, 0.0) / total for name in members}

    def _usual_miss(self, moment: Moment) -> float:
        hour = self.hours[_hour(moment)]
        overall = self.errors[BLEND].value if self.errors else 0.0
        return (hour.value * hour.count + 2 * overall) / (hour.count + 2)

    def _calibrate(
        self, forecast: Forecast, moment: Moment, actual: float, miss: float, usual: float
    ) -> None:
        self.hours[_hour(moment)].add(min(miss, 6 * usual) if usual else miss, _HOUR_MEMORY)
        if usual:
            self.unrest.add(min(miss / usual, 6.0), _UNREST_MEMORY)
            self.reach_below = _nudged(self.reach_below, actual < forecast.lower)
            self.reach_above = _nudged(self.reach_above, actual > forecast.upper)


def _hour(moment: Moment) -> int:
    return moment.minute // 60 + 24 * moment.working


def _nudged(reach: float, outside: bool) -> float:
    least, most = _REACH_LIMITS
    return min(max(reach * exp(_CALIBRATION_RATE * (outside - _TAIL)), least), most)
