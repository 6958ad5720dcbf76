"""Put a step through all the tests that can open a deviation."""

from math import isfinite

from msgspec import Struct, field

from loadvane_models.detect.conditions import Observation, Policy
from loadvane_models.detect.deviation import hold_level
from loadvane_models.detect.evidence import Drifts, Finding, Jumps
from loadvane_models.detect.expectation import Expectation, Normal
from loadvane_models.detect.repeats import Repeats
from loadvane_models.detect.sensitivity import Sensitivity

_WILD_FORECAST = 1e15


class Search(Struct):
    jumps: Jumps = field(default_factory=Jumps)
    drifts: Drifts = field(default_factory=Drifts)
    repeats: Repeats = field(default_factory=Repeats)
    sensitivity: Sensitivity = field(default_factory=Sensitivity)
    after_gap: bool = True  # then the forecast had no sound reading to start from

    def sound_forecast(self, observation: Observation) -> float | None:
        forecast = observation.forecast
        return (
            None if self.after_gap or not isfinite(forecast) or abs(forecast) > _WILD_FORECAST else forecast
        )

    def find(
        self,
        observation: Observation,
        value: float,
        normal: Normal,
        expectation: Expectation,
        policy: Policy,
        idle: bool,
    ) -> Finding | None:
        """Take the expectation's latest step, which is under no alarm."""
        step, hours = expectation.pending[-1], policy.step_minutes / 60
        size, scale, forecast = expectation.size.value, expectation.scale, self.sound_forecast(observation)
        if forecast is None:
            forecast = normal.expected + (self.jumps.recent[-1][0] if self.jumps.recent else 0.0)
        beyond = normal.beyond(value, at_once=True)
        self.jumps.add(step, value - forecast, beyond, size)
        if not idle:
            self.jumps.learn(step, value - forecast, size, hours)
        finding = self.jumps.test(normal, scale, self.sensitivity, policy)
        if expectation.learning_hours > 0:
            return None
        self.drifts.add(normal.beyond(value), normal.spread, size, hours)
        ends_hour = (observation.time // 60_000 + policy.step_minutes) % 60 < policy.step_minutes
        if ends_hour and not finding:
            beyond, finding = normal.beyond(value), self.drifts.test(scale, self.sensitivity, policy)
            finding = finding or self.repeats.test(step, scale, self.sensitivity, policy)
        # A deviation that is already over is not worth an alarm.
        if finding and beyond * (1 if finding.excess > 0 else -1) < hold_level(normal, size, policy):
            return None
        return finding

    def forget(self) -> None:
        self.jumps.recent.clear()
        self.drifts.forget()
        self.repeats.forget()
