"""A meter, sub-meter or sensor."""

from enum import StrEnum
from typing import Literal, Self

from pydantic import Field, model_validator

from loadvane.config.alarms import MeterAlarms
from loadvane.config.section import Duration
from loadvane.config.source import Source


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
