"""A meter, sub-meter or sensor."""

from collections.abc import Callable, Mapping
from datetime import timedelta
from enum import StrEnum
from typing import Literal, Self

from pydantic import Field, model_validator

from loadvane.config.alarms import MeterAlarms
from loadvane.config.section import Duration
from loadvane.config.source import Source
from loadvane.units import Measure, UnitError, find_unit
from loadvane.units.catalogue import AMOUNTS, CATALOGUE, RATES, Quantity


class PointKind(StrEnum):
    POWER = "power"
    COUNTER = "counter"
    ENERGY = "energy"
    SENSOR = "sensor"


class Point(Source):
    kind: PointKind = Field(description="A rate, a running total, an amount per interval, or a sensor.")
    unit: str = Field("", description="The unit of the readings, once multiplied.")
    label: str | None = Field(None, description="What alarms call it; by default, its name.")
    part_of: str | None = Field(None, description="The meter of which this is a sub-meter.")
    multiplier: float = Field(1.0, description="A pulse or transformer ratio, applied on arrival.")
    wraps_at: float | None = Field(None, gt=0, description="Where a counter rolls over, before multiplying.")
    on_change: bool = Field(False, description="It reports only when its value changes.")
    stamp: Literal["start", "end"] | None = Field(
        None,
        description="Which end of its interval an energy reading is timed at. By default, the start if "
        "the message has a time, and otherwise the end.",
    )
    silent_after: Duration | None = Field(None, description="By default, learned from its usual interval.")
    add: tuple[str, ...] = Field((), description="A virtual meter is the sum of these meters...")
    subtract: tuple[str, ...] = Field((), description="...less these.")
    column: str | None = Field(None, description="Its column or meter id in files; by default, its name.")
    alarms: MeterAlarms = Field(default_factory=MeterAlarms, description="Its own alarm settings.")

    @property
    def is_meter(self) -> bool:
        """Whether it is forecast and watched; a sub-meter is not."""
        return self.kind is not PointKind.SENSOR and self.part_of is None

    @property
    def is_virtual(self) -> bool:
        return bool(self.add or self.subtract)

    def measure(self, step: timedelta) -> Measure:
        is_rate = self.kind in (PointKind.POWER, PointKind.SENSOR)
        return Measure(self.unit, is_rate, step / timedelta(hours=1))

    @model_validator(mode="after")
    def _unit_suits_its_kind(self) -> Self:
        unit = find_unit(self.unit)
        if unit is None or self.kind is PointKind.SENSOR:
            return self
        partner = CATALOGUE[unit.symbol].partner
        if unit.quantity in (Quantity.TEMPERATURE, Quantity.ANGLE):
            raise ValueError(f'unit "{self.unit}" is no meter\'s unit; use kind = "sensor"')
        if self.kind is PointKind.POWER and unit.quantity in AMOUNTS:
            raise ValueError(
                f'unit "{self.unit}" is an amount, but kind = "power" is a rate; use unit = "{partner}", or '
                'kind = "counter" for a running total, or kind = "energy" for an amount per interval'
            )
        if self.kind is not PointKind.POWER and unit.quantity in RATES:
            raise ValueError(
                f'unit "{self.unit}" is a rate, but kind = "{self.kind}" is an amount; '
                f'use unit = "{partner}", or kind = "power"'
            )
        return self

    @model_validator(mode="after")
    def _fields_suit_its_kind(self) -> Self:
        if self.multiplier == 0:
            raise ValueError("multiplier is 0, which would erase every reading; leave it out for 1")
        if self.wraps_at is not None and self.kind is not PointKind.COUNTER:
            raise ValueError('wraps_at only suits kind = "counter"')
        if self.stamp is not None and self.kind is not PointKind.ENERGY:
            raise ValueError('stamp only suits kind = "energy"')
        if self.kind is PointKind.SENSOR and (self.part_of or self.is_virtual):
            raise ValueError("part_of, add and subtract are for meters: power, counter or energy")
        if self.is_virtual and self.topic:
            raise ValueError("a virtual meter has no readings of its own; remove topic, or add and subtract")
        return self


def check_units(points: Mapping[str, Point], find: Callable[[str], Point | None], step: timedelta) -> None:
    """Refuse a sub-meter, or a virtual meter's term, that cannot be put in the unit of its whole."""
    for name, point in points.items():
        pairs = [(term, name) for term in point.add + point.subtract]
        for part, whole in pairs + ([(name, point.part_of)] if point.part_of else []):
            source, target = (points.get(key) or find(key) for key in (part, whole))
            if source and target:
                try:
                    source.measure(step).factor_to(target.measure(step))
                except UnitError as error:
                    raise ValueError(
                        f'points.{name}: "{part}" counts towards "{whole}", but loadvane {error}; '
                        "give both a unit of the same thing, with a multiplier if need be"
                    ) from None
