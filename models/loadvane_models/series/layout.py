"""What the columns of a site's table of steps are."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta

from loadvane_models.series.calendar import Calendar


@dataclass(frozen=True)
class Layout:
    """Describes a table with a regular UTC index, a column for each point, and NaN for each gap.

    Column names are opaque keys: nothing may be read into them, or ordered by them.
    """

    meters: tuple[str, ...]
    inputs: tuple[str, ...] = ()  # sub-meters and sensors
    step: timedelta = timedelta(hours=1)
    calendar: Calendar = field(default_factory=Calendar)
    parts: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # each meter's sub-meters
    angles: tuple[str, ...] = ()  # the inputs that are directions, in degrees
    temperature: str | None = None  # the input that is the outdoor temperature

    @property
    def steps_per_day(self) -> int:
        return timedelta(days=1) // self.step
