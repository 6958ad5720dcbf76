"""What a meter's use costs, and emits."""

from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from loadvane.clock import DAY, HOUR, MINUTE, local
from loadvane.config.alarms import Tariff

_SHORTEST_RATE = 15 * MINUTE


@dataclass(frozen=True)
class Pricing:
    tariff: Tariff
    timezone: str
    units: float  # of the tariff, in one of the meter's

    def price(self, start: int, end: int) -> float:
        """Of one of the meter's units, used evenly from `start` to `end`."""
        return self._mean_price(range(start, end, _SHORTEST_RATE))

    @cached_property
    def usual_price(self) -> float:
        """Over all the hours of a year."""
        return self._mean_price(range(0, 364 * DAY, HOUR))

    def co2_kg(self, amount: float) -> float | None:
        return None if self.tariff.co2_kg is None else amount * self.units * self.tariff.co2_kg

    def _mean_price(self, times: range) -> float:
        if not self.tariff.rates:
            return self.units * self.tariff.price
        return self.units * fmean(self.tariff.price_at(local(time, self.timezone)) for time in times)
