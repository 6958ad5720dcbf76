"""How large a meter's load is, and how far it usually strays at each hour."""

from msgspec import Struct, field

from loadvane_models.detect.step import Step

_SIZE_HOURS = 700
_YEAR_HOURS = 8760
_LEAST_OF_YEAR = 0.7
_LEAST = 0.004  # of the size: no meter is taken to be steadier than this
_CLIP = 5.0
_OVERALL_HOURS = 570
_OVERALL_PULL = 0.4
_YOUNG_VISITS = 3.0


class Spread(Struct):
    """The mean absolute error at each hour of a working day and of a day off."""

    rate: float
    errors: list[float] = field(default_factory=lambda: [0.0] * 48)
    visits: list[float] = field(default_factory=lambda: [0.0] * 48)
    overall: float = 1.0  # lets all hours learn together that the season has turned restless
    pooled: float = 0.0

    def at(self, step: Step, size: float) -> float:
        # An hour that has seldom been seen leans on the mean of all hours, with a margin.
        doubt = _YOUNG_VISITS / (_YOUNG_VISITS + self.visits[step.hour] ** 2)
        own = self.errors[step.hour] * self.overall
        return own + doubt * max(own, self.pooled) + _LEAST * size + 1e-9

    def learn(self, step: Step, error: float, size: float, hours: float) -> None:
        hour, usual = step.hour, self.at(step, size)
        visits = self.visits[hour] = min(self.visits[hour] + hours, 99)
        error = abs(error)
        if visits > _YOUNG_VISITS:
            error = min(error, _CLIP * usual)
            surprise = ((error + _LEAST * size) / usual - 1) * self.overall
            self.overall += (surprise + _OVERALL_PULL * (1 - self.overall)) * hours / _OVERALL_HOURS
        self.errors[hour] += (error / self.overall - self.errors[hour]) * hours * max(self.rate, 1 / visits)
        self.pooled += (error - self.pooled) * hours / min(sum(self.visits), 7 * 24)


class Size(Struct):
    """The mean absolute load. Floors are shares of it."""

    hours: float = 0.0
    recent: float = 0.0
    yearly: float = 0.0

    @property
    def value(self) -> float:
        # A heating meter's summer says nothing about what is worth an alarm.
        return max(self.recent, _LEAST_OF_YEAR * self.yearly)

    def learn(self, value: float, hours: float) -> None:
        self.hours += hours
        self.recent += (abs(value) - self.recent) * hours / min(self.hours, _SIZE_HOURS)
        self.yearly += (abs(value) - self.yearly) * hours / min(self.hours, _YEAR_HOURS)
