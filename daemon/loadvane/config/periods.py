"""Named periods, such as term or a shutdown, that sites may share."""

from datetime import date

from pydantic import Field

from loadvane.config.section import Section
from loadvane_models.series.calendar import Period


class NamedPeriod(Section):
    dates: tuple[tuple[date, date], ...] = Field((), description="First and last days, both included.")
    closed: bool = Field(False, description="The building is shut on these days.")

    def spans(self, name: str) -> list[Period]:
        return [Period(name, first, last, self.closed) for first, last in self.dates]
