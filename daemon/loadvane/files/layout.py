"""Where a table's readings start, and what each of its columns is for."""

from dataclasses import dataclass, field

from loadvane.files import clocks

EXPORTED_READINGS = ("time", "point", "value", "unit", "site", "span_ms", "flags")


@dataclass
class Layout:
    first_row: int  # of the readings, within the head
    names: list[str]
    time: int
    clock: int | None = None  # the column with the time of day, if the date has none
    clock_style: clocks.Style = clocks.Style.CLOCK
    suffixes: list[int] = field(default_factory=list)  # columns with AM or PM, or the offset from UTC
    period: int | None = None  # its length, if the times of day are numbered periods
    dates_carry: bool = False  # a date is written once, and holds for the rows below
    other_times: list[str] = field(default_factory=list)  # these head tables of their own, side by side
    slots: dict[int, int] = field(default_factory=dict)  # with a row per day, each column's time of day
    values: list[int] = field(default_factory=list)
    labels: list[int] = field(default_factory=list)  # these may tell one series from another
    unit_columns: dict[int, int] = field(default_factory=dict)  # by column of values
    quality_columns: dict[int, int] = field(default_factory=dict)  # by column of values
    units: dict[int, str] = field(default_factory=dict)  # from a row of units under the header
    stamps_end: bool | None = None

    @property
    def columns_read(self) -> set[int | None]:
        describing = (*self.labels, *self.unit_columns.values(), *self.quality_columns.values())
        return {self.time, self.clock, *self.suffixes, *self.values, *describing}

    @property
    def is_numbered(self) -> bool:
        """Whether the times of day are numbers, of which a long day has more."""
        return self.clock_style is clocks.Style.NUMBERED and not self.suffixes

    @property
    def is_export(self) -> bool:
        return tuple(self.names) == EXPORTED_READINGS
