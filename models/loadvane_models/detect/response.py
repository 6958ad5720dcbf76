"""How many units of load a degree is worth, learned from the changes between like days."""

from math import sqrt
from operator import mul, sub

from msgspec import Struct, field

from loadvane_models.detect.step import Temperatures

TERMS = 8
_PRIOR = 0.08  # of the meter's size for a degree: what a slope may be before anything is known
_MEMORY_SAMPLES = 20_000
_NOISE_SAMPLES = 100
_OUTLIER = 2.0
_NEARBY_DEGREES = 1.5


def terms(temperatures: Temperatures) -> list[float]:
    """A line with bends where heating and cooling usually set in, for a light and for a heavy building."""
    now, quick, slow = temperatures
    return [
        now,
        quick,
        slow,
        14 - now if now < 14 else 0.0,
        17 - now if now < 17 else 0.0,
        15 - slow if slow < 15 else 0.0,
        quick - 20 if quick > 20 else 0.0,
        quick - 25 if quick > 25 else 0.0,
    ]


class Response(Struct):
    """A Kalman filter over the slopes of `terms`, which gives outliers less weight."""

    slopes: list[float] = field(default_factory=lambda: [0.0] * TERMS)
    covariance: list[list[float]] = []
    noise: float = 0.0
    samples: int = 0

    def apply(self, departures: list[float]) -> float:
        return float(sum(map(mul, self.slopes, departures)))

    def steepness(self, temperatures: Temperatures) -> float:
        """The load for a degree, on the steeper side of these temperatures."""
        here, (now, quick, slow) = terms(temperatures), temperatures
        nearby = (terms((now + by, quick + by, slow + by)) for by in (-_NEARBY_DEGREES, _NEARBY_DEGREES))
        return max(abs(self.apply(list(map(sub, there, here)))) for there in nearby) / _NEARBY_DEGREES

    def uncertainty(self, departures: list[float]) -> float:
        """The standard error of `apply`."""
        pulls = [sum(map(mul, row, departures)) for row in self.covariance]
        return sqrt(max(0.0, sum(map(mul, pulls, departures))))

    def learn(self, departures: list[float], change: float, size: float) -> None:
        prior = (_PRIOR * size) ** 2
        if not self.covariance:
            self.covariance = [[prior * (i == j) for j in range(TERMS)] for i in range(TERMS)]
            self.noise = 0.1 * size
        pulls = [sum(map(mul, row, departures)) for row in self.covariance]
        doubt = max(0.0, sum(map(mul, pulls, departures)))
        noise = max(self.noise, 0.01 * size)
        error = change - self.apply(departures)
        variance = doubt + noise**2 * max(1.0, error**2 / (doubt + noise**2) / _OUTLIER**2)
        self.samples += 1
        own_error = abs(error) * noise / sqrt(doubt + noise**2)
        self.noise += (1.25 * min(own_error, 5 * noise) - noise) / min(self.samples + 3, _NOISE_SAMPLES)
        for i, pull in enumerate(pulls):
            gain = pull / variance
            self.slopes[i] += gain * error
            self.covariance[i] = row = [a - gain * b for a, b in zip(self.covariance[i], pulls, strict=True)]
            row[i] += max(0.0, prior - row[i]) / _MEMORY_SAMPLES
