"""Judge each step of one meter, and say what is wrong with it."""

from math import inf, isfinite, nan

from msgspec import Struct, field

from loadvane_models.detect.conditions import Condition, Judgement, Observation, Policy
from loadvane_models.detect.limits import LimitCheck
from loadvane_models.detect.load_watch import LoadWatch
from loadvane_models.detect.meter_faults import MeterCheck
from loadvane_models.series.calendar import Moment

_PART_STUCK_HOURS = 8  # a sub-meter watches few loads, and is often steady
_LEAKING_HOURS = 4 * 24  # a leak reads the same all through a long weekend
_FLAT_OUT_HOURS = 12  # plant that is running flat out is steady too, so under a deviation "stuck" waits


class Comparator(Struct):
    """One meter's memory of what is normal and of what is wrong, in plain numbers.

    It screens out what the meter cannot have measured, holds the rest against the fixed limits, and
    leaves it to a `LoadWatch` to say whether the building is behaving.
    """

    load: LoadWatch = field(default_factory=LoadWatch)
    meter: MeterCheck = field(default_factory=MeterCheck)
    parts: dict[str, MeterCheck] = {}
    limits: list[LimitCheck] = field(default_factory=lambda: [LimitCheck(1), LimitCheck(-1)])

    @property
    def ready(self) -> bool:
        """Whether deviations are being judged yet."""
        return self.load.ready

    def judge(self, observation: Observation, policy: Policy) -> Judgement:
        """Take the next step. Every step must be given, in order, gaps included."""
        time, was_stuck = observation.time, self.meter.stuck
        patience = _LEAKING_HOURS if policy.is_water else _FLAT_OUT_HOURS if self.load.deviation else 0
        value = self.meter.screen(time, observation.value, policy, patience)
        parts = self._screen_parts(observation, policy)
        may_be_stuck = self.meter.may_be_stuck and not policy.is_water
        band = self.load.judge(observation, value, parts, policy, may_be_stuck, was_stuck)
        if self.meter.stuck and not was_stuck:
            self.load.disown(self.meter.stuck, self.meter.repeats, policy)
        conditions = self.meter.conditions()
        taken = [*(fault.key for fault in conditions), *(change.account.key for change in self.load.lasting)]
        breaches = [
            c for limit in self.limits for c in limit.judge(time, value, policy, self.load.deviation, taken)
        ]
        conditions += [*self.load.conditions(), *breaches]
        for check in self.parts.values():
            conditions += check.conditions()
        return Judgement(*(band or (nan, nan, nan)), tuple(conditions))

    def accept(self, key: str) -> None:
        """Take the condition as the new normal, and end it. An unknown key is ignored."""
        self.load.accept(key)
        self._excuse(key)

    def dismiss(self, key: str) -> None:
        """Take the condition as a false alarm: end it, and learn its hours. An unknown key is ignored."""
        self.load.dismiss(key)
        self._excuse(key)

    def jump_limits(self, forecast: float, moment: Moment, policy: Policy) -> tuple[float, float] | None:
        """Outside these, the last minutes of a running step warn at once. None if nothing should."""
        if not isfinite(forecast) or self.meter.stuck or self.meter.absurd:
            return None
        if any(limit.account and not limit.excused for limit in self.limits):
            return None  # people have been told already, and the step's end may join the two
        return self.load.jump_limits(forecast, moment, policy)

    def warn_early(self, time: int, value: float, forecast: float) -> Condition:
        """The largest jump so far in the running step from `time`. `judge` continues or ends it."""
        deviation = self.load.warn_early(time, value - forecast)
        account, jump = deviation.account, deviation.jump
        return Condition(account.key, account.kind, account.onset, (), jump, forecast, forecast + jump)

    def _screen_parts(self, observation: Observation, policy: Policy) -> dict[str, float | None]:
        self.parts = {name: self.parts.get(name) or MeterCheck(name) for name in observation.parts}
        # When a whole device freezes, the meter's own alarm says it all.
        patience = inf if self.meter.stuck or self.meter.may_be_stuck else _PART_STUCK_HOURS
        return {
            name: self.parts[name].screen(observation.time, value, policy, patience)
            for name, value in observation.parts.items()
        }

    def _excuse(self, key: str) -> None:
        if self.meter.excuse(key):
            self.load = LoadWatch()
        for check in self.parts.values():
            check.excuse(key)
        for limit in self.limits:
            limit.excuse(key)
