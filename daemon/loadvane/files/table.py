"""What was read of a file, and how its rows become channels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from loadvane.clock import DAY
from loadvane.files.adjusting import renamed
from loadvane.files.channel import Channel, Ints, Mask
from loadvane.files.clocks import period_numbers
from loadvane.files.column_roles import VALUE_HEADINGS
from loadvane.files.faults import Faults
from loadvane.files.groups import Group
from loadvane.files.layout import Layout
from loadvane.files.names import words
from loadvane.files.numbered_hours import time_numbered
from loadvane.files.options import ReadOptions
from loadvane.files.rows import Rows
from loadvane.files.series import Cells, in_one_unit, in_order, symbol
from loadvane.files.wall_clock import SKIPPED, closing_midnights, day_bounds, to_utc, zone_in_heading
from loadvane.units import unit_in_name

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


class ChannelBuilder:
    def __init__(self, table: Table, rows: Rows, options: ReadOptions, zone_of: ZoneOf) -> None:
        self._table, self._layout, self._rows, self._options = table, table.layout, rows, options
        self._zone_of = zone_of
        counts_from_0 = rows.clocks is not None and not rows.clocks.all()  # then only the long day has a 24
        self._stamps_end = True if rows.has_hour_24 and not counts_from_0 else self._layout.stamps_end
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
        rows, slots = self._rows, np.array(list(self._layout.slots.values()), np.int64)
        stamps, zoned = rows.stamps[group.rows], rows.zoned[group.rows]
        clocks = None if rows.clocks is None else rows.clocks[group.rows].astype(np.int64)
        local: Ints | Mask = ~zoned
        if len(slots):
            # Days may come newest first, while the columns of each run forwards.
            order = np.argsort(stamps.repeat(len(slots)), kind="stable")
            local = order[~zoned.repeat(len(slots))[order]]
            clocks = None if clocks is None else np.tile(slots, len(stamps))
            stamps = (stamps[:, None] + slots).ravel()
        elif not self._layout.period and (closing := closing_midnights(stamps)).any():
            stamps, self._stamps_end = stamps + DAY * closing, self._options.stamps != "start"
            clocks = None if clocks is None else clocks + DAY * closing
        times = stamps
        if not zoned.all():
            self._table.local_zones.add(zone)
            times, has_use = stamps.copy(), self._has_use(group)[local]
            times[local] = self._in_utc(
                stamps[local], None if clocks is None else clocks[local], has_use, zone
            )
        self._table.last_row = int(times.max(initial=self._table.last_row))
        return times

    def _has_use(self, group: Group) -> Mask:
        return np.asarray(np.any([np.abs(self._cells(group, at).values) > 0 for at in self._columns], axis=0))

    def _in_utc(self, wall: Ints, numbers: Ints | None, has_use: Mask, zone: str) -> Ints:
        stamps_end = bool(self._stamps_end)
        if period := self._layout.period:
            midnights, day_ends = day_bounds(wall - wall % DAY, zone)
            ends = midnights + period_numbers(wall) * period
            return np.where(ends > day_ends, SKIPPED, ends if stamps_end else ends - period)
        if numbers is None:
            return to_utc(wall, zone, has_use, stamps_end=stamps_end)
        times, are_ends = time_numbered(wall - numbers, numbers, has_use, zone, stamps_end=stamps_end)
        if are_ends and not self._options.stamps:
            self._stamps_end = True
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
        advice = "that day has no such time; if the file keeps another clock, give --file-timezone"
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
