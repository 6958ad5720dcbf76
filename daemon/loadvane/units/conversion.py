"""Convert between units, and between a meter's rate and its amount."""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, TypeVar, cast

from loadvane.errors import LoadvaneError
from loadvane.units.catalogue import AMOUNTS, CATALOGUE, DEFINITIONS, RATES, Entry
from loadvane.units.spelling import find_unit

Values = TypeVar("Values")  # a float, an array or a series


class UnitError(LoadvaneError):
    """Two units do not measure the same thing."""


def convert(values: Values, source: str, target: str) -> Values:
    """A unit that is not known converts only to itself."""
    factor, offset = _conversion(source, target)
    return cast(Values, cast(Any, values) * factor + offset)


@dataclass(frozen=True)
class Measure:
    """What a point's step values are: a mean rate, such as kW, or an amount in the step, such as kWh."""

    unit: str
    is_rate: bool
    step_hours: float

    @property
    def rate_unit(self) -> str:
        if self.is_rate:
            return self._symbol
        return self._partner or (self._symbol and f"{self._symbol}/h")

    @property
    def amount_unit(self) -> str:
        if not self.is_rate:
            return self._symbol
        if self._symbol.endswith("/h"):
            return self._symbol.removesuffix("/h")
        return self._partner or (self._symbol and f"{self._symbol}·h")

    def rate(self, step_value: Values) -> Values:
        """In `rate_unit`."""
        return step_value if self.is_rate else cast(Values, cast(Any, step_value) / self.step_hours)

    def amount(self, step_value: Values) -> Values:
        """In `amount_unit`."""
        if not self.is_rate:
            return step_value
        hourly = convert(1.0, self.unit, CATALOGUE[self._partner].partner) if self._partner else 1.0
        return cast(Values, cast(Any, step_value) * (hourly * self.step_hours))

    def factor_to(self, other: "Measure") -> float:
        """What to multiply a step value by, to compare it with one of `other`."""
        try:
            return convert(self.amount(1.0), self.amount_unit, other.amount_unit) / other.amount(1.0)
        except UnitError:
            raise _unlike(self.unit, other.unit) from None

    @property
    def _symbol(self) -> str:
        entry = _entry(self.unit)
        return entry.unit.symbol if entry else self.unit.strip()

    @property
    def _partner(self) -> str:
        entry = _entry(self.unit)
        return entry.partner if entry and entry.unit.quantity in (RATES if self.is_rate else AMOUNTS) else ""


@lru_cache(maxsize=1024)
def _entry(text: str) -> Entry | None:
    unit = find_unit(text)
    return CATALOGUE[unit.symbol] if unit else None


@lru_cache(maxsize=1024)
def _conversion(source: str, target: str) -> tuple[float, float]:
    old, new = _entry(source), _entry(target)
    if old is new and (old or source.strip().casefold() == target.strip().casefold()):
        return 1.0, 0.0
    if not (old and new and old.formula and new.formula):
        raise _unlike(source, target)
    (old_size, old_base), (new_size, new_base) = _parse(old.formula), _parse(new.formula)
    if old_base.dimensionality != new_base.dimensionality:
        raise _unlike(source, target)
    zero, one = (_registry().convert(size, old_base, new_base) / new_size for size in (0.0, old_size))
    # Rounding takes off the dust of the arithmetic, so that 1 kW is exactly 1000 W.
    return float(f"{one - zero:.15g}"), float(f"{zero:.15g}")


def _parse(formula: str) -> tuple[float, Any]:
    quantity = _registry().parse_expression(formula)
    return float(quantity.magnitude), quantity.units


@cache
def _registry() -> Any:
    import pint  # most sites convert nothing, and need not pay for it

    registry: Any = pint.UnitRegistry(None)
    registry.load_definitions(DEFINITIONS.splitlines())
    return registry


def _unlike(source: str, target: str) -> UnitError:
    old, new = (f'"{unit}"' if unit else "no unit" for unit in (source, target))
    return UnitError(f"cannot convert {old} to {new}")
