"""Named periods, such as term or a shutdown, that sites may share."""

from datetime import date
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, model_validator

from loadvane.config.icalendar import Days, days_in_calendar
from loadvane.config.section import FilePath, Section
from loadvane_models.series.calendar import Period


def _as_range(entry: object) -> object:
    days = entry if isinstance(entry, list | tuple) else [entry]
    # A bare number would be taken for seconds since 1970.
    if len(days) not in (1, 2) or not all(isinstance(day, date | str) for day in days):
        raise ValueError("should be a day, such as 2027-05-03, or two, such as [2027-07-24, 2027-09-01]")
    return days[0], days[-1]


def _in_order(days: Days) -> Days:
    if days[1] < days[0]:
        raise ValueError(f"ends on {days[1]}, before it starts on {days[0]}; give the first day first")
    return days


DayRange = Annotated[Days, BeforeValidator(_as_range), AfterValidator(_in_order)]


class NamedPeriod(Section):
    dates: tuple[DayRange, ...] = Field((), description="Single days, and [first, last] with both included.")
    calendar: FilePath | None = Field(None, description="An iCalendar file whose events are its days.")
    match: str | None = Field(None, min_length=1, description="Only events with this text in their title.")
    closed: bool = Field(False, description="The building is shut on these days.")
    _events: list[Days] = PrivateAttr(default_factory=list)

    def spans(self, name: str) -> list[Period]:
        return [Period(name, first, last, self.closed) for first, last in (*self.dates, *self._events)]

    @model_validator(mode="after")
    def _has_days(self) -> Self:
        if self.calendar:
            self._events = days_in_calendar(self.calendar, self.match)
        elif self.match:
            raise ValueError('match picks events from a file; add calendar = "term.ics", or remove it')
        elif not self.dates:
            raise ValueError('has no days; add dates = [[2027-07-24, 2027-09-01]], or calendar = "term.ics"')
        return self
