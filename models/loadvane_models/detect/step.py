"""The comparator's own record of a step, and how it files the hours of the week."""

from enum import IntEnum

from msgspec import Struct

from loadvane_models.series.calendar import MINUTES_PER_DAY, Moment

MS_PER_HOUR = 3_600_000
MS_PER_DAY = 24 * MS_PER_HOUR
HOURS_PER_MONTH = 730

Temperatures = tuple[float, float, float]  # outdoors: now, over the last hours, and over the last day


class Day(IntEnum):
    WORKING = 0
    REST = 1
    HOLIDAY = 2
    CLOSED = 3


class Step(Struct, array_like=True, gc=False):
    """A step that waits to be learned. None stands for what is not known."""

    day: Day
    weekday: int
    minute: int
    value: float | None = None
    expected: float | None = None
    temperatures: Temperatures | None = None
    parts: tuple[float | None, ...] = ()
    trusted: bool = True

    @classmethod
    def at(cls, moment: Moment) -> "Step":
        if moment.working:
            day = Day.WORKING
        else:
            day = Day.CLOSED if moment.closed else Day.HOLIDAY if moment.holiday else Day.REST
        return cls(day, moment.weekday, moment.minute)

    @property
    def slot(self) -> int:
        """The minute within a working day followed by a day off."""
        return self.minute + MINUTES_PER_DAY if self.day else self.minute

    @property
    def hour(self) -> int:
        """The slot's hour, from 0 to 47."""
        return self.minute // 60 + 24 if self.day else self.minute // 60

    @property
    def excess(self) -> float:
        return 0.0 if self.value is None or self.expected is None else self.value - self.expected


def rounded(value: float) -> float:
    """Keep six digits, which halves the saved state."""
    return float(f"{value:.6g}")


def clipped(value: float, limit: float) -> float:
    return limit if value > limit else -limit if value < -limit else value
