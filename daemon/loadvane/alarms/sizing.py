"""How large a fault is: its running totals, its figures and its severity."""

from math import copysign, inf, isfinite

from msgspec import Struct

from loadvane.alarms.alarm import Figures
from loadvane.alarms.watched import Watched
from loadvane.clock import HOUR
from loadvane.config.alarms import Severity
from loadvane_models.detect.conditions import Condition, Kind

# Shares of the normal load.
MAJOR_EXCESS, CRITICAL_EXCESS, MAJOR_SHORTFALL = 0.15, 0.75, 0.5
# A share alone would make much of a kettle in a hut, and nothing of a chiller in a hospital.
NEVER_MAJOR_KW, NEVER_CRITICAL_KW, ALWAYS_MAJOR_KW = 1.0, 10.0, 50.0
LATELY = 6 * HOUR


class Tally(Struct):
    amount: float = 0.0
    cost: float = 0.0
    lately: float = 0.0  # the excess per step, over about the last LATELY

    def add(self, watched: Watched, step_end: int, condition: Condition) -> None:
        start = step_end - len(condition.new_excess) * watched.step
        for excess in condition.new_excess:
            if isfinite(excess):
                amount = watched.measure.amount(excess)
                self.amount += amount
                self.lately += (excess - self.lately) * watched.step / LATELY
                if watched.pricing and amount:
                    self.cost += amount * watched.pricing.price(start, start + watched.step)
            start += watched.step

    def size(self, condition: Condition) -> float:
        """The excess per step, unsigned. An average since the onset is slow to show an old fault growing."""
        if not isfinite(condition.excess):
            return 0.0
        return max(abs(condition.excess), self.lately * copysign(1, condition.excess))


def figures_of(watched: Watched, condition: Condition, tally: Tally) -> Figures:
    measure, pricing = watched.measure, watched.pricing

    def rate(value: float) -> float | None:
        return _rounded(measure.rate(value))

    if condition.kind.is_meter_fault:
        return Figures(measure.rate_unit, reading=rate(condition.reading))
    return Figures(
        unit=measure.rate_unit,
        excess=rate(condition.excess),
        normal=None if condition.is_against_limit else rate(condition.normal),
        reading=rate(condition.reading),
        limit=rate(condition.limit) if condition.kind is Kind.LIMIT else None,
        amount=_rounded(tally.amount),
        amount_unit=measure.amount_unit,
        cost=_rounded(tally.cost) if pricing else None,
        currency=pricing.tariff.currency if pricing else None,
        co2_kg=_rounded(pricing.co2_kg(tally.amount)) if pricing else None,
        weather_share=_rounded(condition.weather_share),
        parts={watched.part(key).name: rate(share) or 0.0 for key, share in condition.parts.items()},
    )


def severity_of(watched: Watched, condition: Condition, tally: Tally) -> Severity:
    if condition.kind.is_meter_fault:
        return Severity.MINOR if watched.is_input or condition.part else Severity.MAJOR
    size = tally.size(condition)
    share = _share(condition, size)
    kilowatts = watched.measure.rate(size) * watched.kilowatts if watched.kilowatts else None
    is_high = condition.excess > 0

    def reaches(bar: float) -> bool:
        return kilowatts is None or kilowatts >= bar

    if (
        is_high
        and share >= CRITICAL_EXCESS
        and reaches(NEVER_CRITICAL_KW)
        and condition.kind is not Kind.LEAK
    ):
        return Severity.CRITICAL
    # The user asked for the one, and the other does damage at any size.
    if condition.kind in (Kind.LIMIT, Kind.LEAK) or (is_high and (kilowatts or 0) >= ALWAYS_MAJOR_KW):
        return Severity.MAJOR
    is_large = share >= (MAJOR_EXCESS if is_high else MAJOR_SHORTFALL)
    return Severity.MAJOR if is_large and reaches(NEVER_MAJOR_KW) else Severity.MINOR


def _share(condition: Condition, size: float) -> float:
    """Of normal. The last hours' excess is set against their own normal, if that is above the average."""
    if not condition.normal or not isfinite(condition.normal):
        return inf
    normal = abs(condition.normal)
    latest_normal = abs(condition.reading - latest_excess(condition))
    return max(abs(condition.excess) / normal, size / max(normal, latest_normal))


def latest_excess(condition: Condition) -> float:
    return next(filter(isfinite, condition.new_excess[-1:]), 0.0)


def _rounded(value: float | None) -> float | None:
    """To seven digits. JSON has no NaN."""
    return float(f"{value:.7g}") if value is not None and isfinite(value) else None
