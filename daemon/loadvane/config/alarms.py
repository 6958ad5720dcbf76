"""How readily alarms are raised, when they are held back, and what waste costs."""

from datetime import datetime, time, timedelta
from enum import StrEnum
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from loadvane.config.section import Duration, Section

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
DAYS: tuple[Day, ...] = get_args(Day)


class Severity(StrEnum):
    MINOR = "minor"
    MAJOR = "major"
    CRITICAL = "critical"

    @property
    def rank(self) -> int:
        return list(Severity).index(self)


def _on_the_sites_clock(value: time) -> time:
    if value.tzinfo is not None:
        raise ValueError('should be a time on the site\'s clock, such as "07:00", with no offset')
    return value


ClockTime = Annotated[time, AfterValidator(_on_the_sites_clock)]


class Hours(Section):
    """A part of the week, on a site's clock."""

    start: ClockTime = Field(time(), description='Such as "22:00". By default, midnight.')
    end: ClockTime = Field(time(), description="If it is not after the start, it is on the next day.")
    days: tuple[Day, ...] = Field(DAYS, min_length=1, description="The days on which it starts.")

    def covers(self, moment: datetime) -> bool:
        clock, today, yesterday = moment.time(), DAYS[moment.weekday()], DAYS[moment.weekday() - 1]
        if self.start < self.end:
            return today in self.days and self.start <= clock < self.end
        return today in self.days if clock >= self.start else yesterday in self.days and clock < self.end


class Rate(Hours):
    price: float = Field(description="Of one unit, in these hours.")
    months: tuple[Annotated[int, Field(ge=1, le=12)], ...] = Field((), description="By default, all.")


class Tariff(Section):
    price: float = Field(description="Of one unit, outside the hours of any rate.")
    unit: str = Field("kWh", description="What the price is for.")
    currency: str = Field(min_length=1, max_length=8, description='A sign or a code, such as "£" or "CHF".')
    rates: tuple[Rate, ...] = Field((), description="Time-of-use prices. The first that fits applies.")
    co2_kg: float | None = Field(None, ge=0, description="Emitted for one unit.")

    def price_at(self, moment: datetime) -> float:
        in_season = (rate for rate in self.rates if not rate.months or moment.month in rate.months)
        return next((rate.price for rate in in_season if rate.covers(moment)), self.price)


class Window(Section):
    start: datetime = Field(description="Such as 2026-03-07T08:00, on the site's clock.")
    end: datetime = Field(description="Likewise.")

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> Self:
        if (self.start.tzinfo is None) != (self.end.tzinfo is None):
            raise ValueError("give both start and end an offset, or neither")
        if self.end <= self.start:
            raise ValueError("end should be after start")
        if not 1970 < self.start.year <= self.end.year < 3000:
            raise ValueError("start and end should be in the years 1971 to 2999")
        return self


class _Alarms(Section):
    """What a site sets for all its meters, and a meter may set for itself."""

    false_alarms_per_month: float | None = Field(None, gt=0, description="At most about, for each meter.")
    floor_kw: float | None = Field(None, ge=0, description="Smaller deviations raise nothing.")
    floor_cost_per_day: float | None = Field(None, ge=0, description="The floor, as money at the tariff.")
    tariff: str | None = Field(None, description="The name of a [tariffs.NAME] table.")
    maintenance: tuple[Window, ...] = Field((), description="No alarm is raised in these windows.")


class SiteAlarms(_Alarms):
    lasting_after: Duration = Field(timedelta(days=14), description="Then an alarm is a lasting change.")


class MeterAlarms(_Alarms):
    floor: float | None = Field(None, ge=0, description="The floor, as a rate in the meter's unit.")
    low_limit: float | None = Field(None, description="A fixed limit, as a rate in the meter's unit.")
    high_limit: float | None = Field(None, description="Likewise.")
    water: bool | None = Field(None, description="Watch it for leaks. By default, by its name and unit.")

    @model_validator(mode="after")
    def _limits_are_in_order(self) -> Self:
        if self.low_limit is not None and self.high_limit is not None and self.low_limit >= self.high_limit:
            raise ValueError("low_limit should be below high_limit")
        return self
