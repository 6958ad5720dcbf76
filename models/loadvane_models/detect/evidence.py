"""The tests that open a deviation: jumps against the forecast, and drifts against the expectation."""

from math import exp, hypot, sqrt
from typing import NamedTuple

from msgspec import Struct, field

from loadvane_models.detect.conditions import Policy
from loadvane_models.detect.expectation import Normal
from loadvane_models.detect.sensitivity import Sensitivity
from loadvane_models.detect.spread import Spread
from loadvane_models.detect.step import MS_PER_HOUR, Step, clipped, rounded

_JUMP_HOURS = (1, 2, 4)
_JUMP_Z, _JUMP_Z_DECAY = 3.1, 0.58  # a jump that holds for more steps need not be as rare
_JUMP_FLOOR, _JUMP_FLOOR_DECAY = 0.19, 0.2
_DIP_HOURS = 2  # a shorter dip is mostly a glitch in the readings, and is over before anyone can act
_DIP_NOISE, _DIP_FLOOR = 0.68, 1.05
_LOW_DRIFT = 2.8  # using less is seldom a fault, and costs nothing
_OFF_NORMAL = 0.75  # of the threshold: a return to normal is a change too, but no fault
_CLIP_SPREADS, _CLIP_SIZE = 3.8, 0.13
_PEAK_SHARE = 0.65
_TAIL_SHARE, _TAIL_MARGIN = 0.005, 1.0
_JUMP_HEED = 0.4  # jumps are also calibrated by their own tail
_SHORTFALL = 3.0
_QUANTILE_RATE = 0.001


class DriftTest(NamedTuple):
    hours: int
    earlier_hours: int
    earlier_share: float  # how much of the earlier hours' excess is taken to carry on by itself
    z: float
    floor: float


_DRIFT_TESTS = (DriftTest(24, 56, 0.85, 2.6, 0.1), DriftTest(48, 168, 0.5, 1.65, 0.075))
_KEPT_HOURS = max(test.hours + test.earlier_hours for test in _DRIFT_TESTS)


class Finding(NamedTuple):
    excess: float  # its sign is the deviation's
    steps: int  # that a jump has held; 0 for a drift
    daily_hours: tuple[int, ...] = ()  # of a working day, if it comes only in these


class Quantile(Struct):
    """Follows the size that a test's score exceeds at the given share of healthy steps."""

    share: float
    value: float
    least: float
    samples: int = 0

    def learn(self, score: float) -> None:
        self.samples += 1
        rate = max(_QUANTILE_RATE, 10 / (self.samples + 300))
        self.value *= exp(rate * ((score > self.value) - self.share) / sqrt(self.share))
        self.value = max(self.value, self.least)


class Jumps(Struct):
    """Has the load left the forecast, and stayed away for every step since?"""

    spread: Spread = field(default_factory=lambda: Spread(rate=0.045))
    usual: Quantile = field(default_factory=lambda: Quantile(0.19, value=2.0, least=0.8))
    tail: Quantile = field(default_factory=lambda: Quantile(_TAIL_SHARE, value=5.0, least=1.0))
    # For each recent step: the reading's and the forecast's excess, the unexplained excess, the noise.
    recent: list[tuple[float, float, float, float]] = []

    def add(self, step: Step, miss: float, beyond: float, size: float) -> None:
        noise = self.spread.at(step, size)
        # An explanation that falls far short of a jump explains none of it.
        unexplained = clipped(_SHORTFALL * beyond, abs(step.excess))
        self.recent.append((step.excess, step.excess - miss, unexplained, noise))

    def learn(self, step: Step, miss: float, size: float, hours: float) -> None:
        score = miss / self.spread.at(step, size)
        self.usual.learn(abs(score))
        self.tail.learn(score)
        self.spread.learn(step, miss, size, hours)

    def test(self, normal: Normal, size: float, sensitivity: Sensitivity, policy: Policy) -> Finding | None:
        hours = policy.step_minutes / 60
        del self.recent[: -round(_JUMP_HOURS[-1] / hours)]
        for steps in sorted({1, *(round(window / hours) for window in _JUMP_HOURS)}):
            if steps > len(self.recent):
                break
            excesses, forecasts, beyonds, noises = zip(*self.recent[-steps:], strict=True)
            beyond = sum(beyonds) / steps
            jump = (min(excesses) if beyond > 0 else max(excesses)) - forecasts[0]
            if jump * beyond <= 0 or (jump < 0 and steps * hours < _DIP_HOURS):
                continue
            noise = self._z(jump, steps) * hypot(*noises)
            # A trip takes a share of the present load, whereas a stray load is the same at any hour.
            floor = _JUMP_FLOOR / (steps * hours) ** _JUMP_FLOOR_DECAY
            floor *= (
                max(size, _PEAK_SHARE * abs(normal.expected))
                if jump > 0
                else max(abs(normal.expected), size / 4)
            )
            if jump < 0:
                noise, floor = _DIP_NOISE * noise, _DIP_FLOOR * floor
            threshold = sensitivity.threshold(jump, noise, floor, policy, _JUMP_HEED)
            if abs(jump) > threshold and abs(beyond) > _OFF_NORMAL * threshold:
                return Finding(beyond, steps)
        return None

    def margin(self, step: Step, size: float, sensitivity: Sensitivity, policy: Policy) -> float:
        """The threshold for a rise in one step."""
        noise = self._z(1, 1) * self.spread.at(step, size)
        return sensitivity.threshold(1, noise, _JUMP_FLOOR * size, policy, _JUMP_HEED)

    def _z(self, direction: float, steps: int) -> float:
        # A boiler that fires in bursts has a long upper tail, which its usual noise does not show.
        tail = _TAIL_MARGIN * self.tail.value / steps if direction > 0 else 0.0
        return float(max(_JUMP_Z * self.usual.value / steps**_JUMP_Z_DECAY, tail))


class Drifts(Struct):
    """Has the load been off its expectation for a day or two?

    Each hour counts by how steady it usually is, so a building's quiet nights decide. Single large steps
    are clipped: they are the business of `Jumps`.
    """

    usual: list[Quantile] = field(
        default_factory=lambda: [Quantile(0.29, value=1.0, least=0.42) for _ in _DRIFT_TESTS]
    )
    hour: int = 0
    weights: list[float] = []  # by hour, the latest last
    weighted: list[float] = []

    def turn_to(self, time: int) -> None:
        if time // MS_PER_HOUR != self.hour:
            self.hour = time // MS_PER_HOUR
            for hours in (self.weights, self.weighted):
                hours.append(0.0)
                del hours[:-_KEPT_HOURS]

    def add(self, beyond: float, spread: float, size: float, hours: float) -> None:
        weight = hours / spread**2
        believed = clipped(beyond, _CLIP_SPREADS * spread + _CLIP_SIZE * size)
        self.weights[-1] = rounded(self.weights[-1] + weight)
        self.weighted[-1] = rounded(self.weighted[-1] + weight * believed)

    def forget(self, hours: float = _KEPT_HOURS) -> None:
        count = min(round(hours + 0.49), len(self.weights))
        if count:
            self.weights[-count:] = self.weighted[-count:] = [0.0] * count

    def test(self, size: float, sensitivity: Sensitivity, policy: Policy) -> Finding | None:
        finding = None
        for test, usual in zip(_DRIFT_TESTS, self.usual, strict=True):
            weights = self.weights[-test.hours :]
            known = len(weights) - weights.count(0.0)
            if known < 0.6 * test.hours:
                continue
            weight = sum(weights)
            level = sum(self.weighted[-test.hours :]) / weight
            earlier = slice(-test.hours - test.earlier_hours, -test.hours)
            before = sum(self.weighted[earlier]) / (sum(self.weights[earlier]) + 2 * weight / known)
            change, spread = level - test.earlier_share * before, sqrt(known / weight)
            side = 1.0 if change > 0 else _LOW_DRIFT
            noise, floor = test.z * usual.value * spread, test.floor * size
            threshold = sensitivity.threshold(change, side * noise, side * floor, policy)
            usual.learn(abs(change) / spread)
            if abs(change) > threshold and level * change > 0 and abs(level) > _OFF_NORMAL * threshold:
                finding = finding or Finding(level, 0)
        return finding
