"""Read a history file of any shape into channels."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from loadvane.clock import DAY
from loadvane.files.adjusting import adjust, renamed
from loadvane.files.cells import read_cells
from loadvane.files.channel import Channel, Ints, Mask
from loadvane.files.clocks import Style, period_length, period_numbers
from loadvane.files.date_parts import with_whole_dates
from loadvane.files.day_columns import with_days_in_rows
from loadvane.files.faults import Faults
from loadvane.files.groups import Group, split_rows
from loadvane.files.layout import VALUE_HEADINGS, Layout, find_layout
from loadvane.files.names import words
from loadvane.files.options import FileError, ReadOptions
from loadvane.files.rows import RowReader, Rows
from loadvane.files.series import Cells, in_one_unit, in_order, symbol
from loadvane.files.wall_clock import SKIPPED, closing_midnights, to_utc, zone_in_heading
from loadvane.units import unit_in_name

Progress = Callable[[str, float], None]
# Gives the time zone of a series' site, from the names that the series goes by.
ZoneOf = Callable[[Sequence[str]], str]


@dataclass
class Table:
    layout: Layout
    faults: Faults
    date_order: str = ""
    channels: list[Channel] = field(default_factory=list)
    last_row: int = 0  # its time, even if its cells are empty
    beside: list[Layout] = field(default_factory=list)  # of the series that have times of their own
    local_zones: set[str] = field(default_factory=set)  # in which times without an offset were read


def read_table(path: Path, options: ReadOptions, zone_of: ZoneOf, progress: Progress | None = None) -> Table:
    try:
        table = _read_channels(path, options, zone_of, Faults(), progress)
        for name in () if options.time_column else table.layout.other_times:
            other = _read_channels(path, replace(options, time_column=name), zone_of, table.faults, progress)
            table.beside.append(other.layout)
            table.channels += other.channels
            table.last_row = max(table.last_row, other.last_row)
        if not table.channels:
            raise FileError("\n  ".join(["it has no readings.", *table.faults.describe()]))
        table.channels = adjust(table.channels, options)
    except FileError as error:
        raise FileError(f"Cannot read {path}: {error}") from None
    return table


def _read_channels(
    path: Path, options: ReadOptions, zone_of: ZoneOf, faults: Faults, progress: Progress | None
) -> Table:
    table, rows = _read_rows(path, options, options.file_timezone or zone_of(()), faults, progress)
    builder = _Builder(table, rows, options, zone_of)
    for group in split_rows(rows, table.layout, by_all=bool(options.id_columns) or table.layout.is_export):
        builder.add(group)
    return table


def _read_rows(
    path: Path, options: ReadOptions, zone: str, faults: Faults, progress: Progress | None
) -> tuple[Table, Rows]:
    show = progress or (lambda stage, share: None)
    with closing(read_cells(path, options)) as cells:
        batches = with_whole_dates(with_days_in_rows(cells))
        head = next(batches, None)
        if head is None or not len(head.lines):
            raise FileError("it is empty.")
        table = Table(find_layout(head, options), faults)
        reader = RowReader(head, table.layout, options, zone, table.faults)
        for batch in batches:
            reader.add(batch)
            show("Reading", batch.done)
    rows = reader.finish()
    table.date_order = rows.date_order
    if table.layout.clock_style is Style.PERIOD:
        # The first rows of a file with many meters show only a part of the day.
        table.layout.period = period_length(np.unique(period_numbers(rows.stamps)).tolist())
        if table.layout.period is None:
            raise FileError(
                "its periods are not numbered from 1 to 24, 48, 96 or 288 through a whole day. "
                "If they tell several series apart, name their column with --id-column."
            )
    show("Reading", 1)
    return table, rows


class _Builder:
    def __init__(self, table: Table, rows: Rows, options: ReadOptions, zone_of: ZoneOf) -> None:
        self._table, self._layout, self._rows, self._options = table, table.layout, rows, options
        self._zone_of = zone_of
        self._stamps_end = True if rows.has_hour_24 else self._layout.stamps_end
        if options.stamps:
            self._stamps_end = options.stamps == "end"
        headings = (
            self._layout.names[at] for at in (self._layout.time, self._layout.clock) if at is not None
        )
        self._zone = options.file_timezone or zone_in_heading(" ".join(headings))
        several = not (self._layout.slots or self._layout.is_export)
        filled = [at for at in self._layout.values if not np.isnan(rows.values[at]).all()]
        self._columns = filled if several else self._layout.values[:1]

    def add(self, group: Group) -> None:
        by_zone: dict[str, Ints] = {}
        for column in self._columns:
            name, aliases = self._names(group, column)
            zone = self._zone or self._zone_of([renamed(name, aliases, self._options), name, *aliases])
            if zone not in by_zone:
                by_zone[zone] = self._times(group, zone)
            if channel := self._channel(group, column, by_zone[zone], name, aliases):
                self._table.channels.append(channel)

    def _names(self, group: Group, column: int) -> tuple[str, tuple[str, ...]]:
        heading = "" if self._layout.slots else self._layout.names[column]
        if len(self._columns) > 1:
            name = f"{group.key}/{heading}" if group.key else heading
        elif not heading or words(heading) in VALUE_HEADINGS:
            name = group.key or next(iter(group.labels), heading or "value")
        else:
            name = group.key or heading
        return name, tuple(alias for alias in (heading, *group.labels) if alias and alias != name)

    def _times(self, group: Group, zone: str) -> Ints:
        times, zoned = self._rows.stamps[group.rows], self._rows.zoned[group.rows]
        if slots := list(self._layout.slots.values()):
            # Days may come newest first, while the columns of each run forwards.
            order = np.argsort(times, kind="stable")
            forwards = self._in_utc(
                (times[order, None] + slots).ravel(), zoned[order].repeat(len(slots)), zone
            )
            times = forwards.reshape(-1, len(slots))[np.argsort(order)].ravel()
            if self._layout.period:  # the spare columns of a usual day are no part of the next
                times[np.isnan(self._cells(group, 0).values)] = SKIPPED
        else:
            if not self._layout.period and (closing := closing_midnights(times)).any():
                times, self._stamps_end = times + DAY * closing, self._options.stamps != "start"
            times = self._in_utc(times, zoned, zone)
        self._table.last_row = int(times.max(initial=self._table.last_row))
        return times

    def _in_utc(self, stamps: Ints, zoned: Mask, zone: str) -> Ints:
        if zoned.all():
            return stamps
        self._table.local_zones.add(zone)
        if period := self._layout.period:
            midnights = to_utc(stamps - stamps % DAY, zone)
            elapsed = (period_numbers(stamps) - (not self._stamps_end)) * period
            return np.where(midnights == SKIPPED, SKIPPED, midnights + elapsed)
        if not zoned.any():
            return to_utc(stamps, zone, stamps_end=bool(self._stamps_end))
        times = stamps.copy()
        times[~zoned] = to_utc(stamps[~zoned], zone, stamps_end=bool(self._stamps_end))
        return times

    def _cells(self, group: Group, column: int) -> Cells:
        rows, slots = self._rows, self._layout.slots
        lines = rows.lines[group.rows]
        if not slots:
            units = rows.units[column][group.rows] if column in rows.units else None
            return Cells(lines, rows.values[column][group.rows], units)
        values = np.column_stack([rows.values[at][group.rows] for at in slots])
        none = np.zeros(len(lines), np.int32)
        units = np.column_stack([rows.units[at][group.rows] if at in rows.units else none for at in slots])
        return Cells(lines.repeat(len(slots)), values.ravel(), units.ravel())

    def _channel(
        self, group: Group, column: int, times: Ints, name: str, aliases: tuple[str, ...]
    ) -> Channel | None:
        layout, faults = self._layout, self._table.faults
        cells = self._cells(group, column)
        named = next(filter(None, map(unit_in_name, (layout.names[column], name))), None)
        stated = symbol(layout.units.get(column, "")) or (
            named.symbol if named and not layout.is_export else ""
        )
        values, unit = in_one_unit(cells, self._rows.unit_names, stated, name, faults)
        filled, skipped = ~np.isnan(values), times == SKIPPED
        advice = "the clocks skipped its time; if the file ignores summer time, give --file-timezone"
        faults.add(filled & skipped & (values != 0), cells.lines, name, lambda _: advice)
        take = in_order(times, cells._replace(values=values), filled & ~skipped, name, faults)
        stored = None
        if layout.is_export:
            spans, flags = (np.nan_to_num(self._cells(group, at).values[take]) for at in layout.values[1:])
            stored = spans.astype(np.int64), flags.astype(np.int64)
        channel = Channel(
            name, times[take], values[take], unit, None, self._stamps_end, aliases, stored=stored
        )
        return channel if len(channel.times) else None
