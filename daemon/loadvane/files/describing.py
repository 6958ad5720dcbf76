"""Say what was understood of a file, so that a person can see a misreading."""

from collections.abc import Mapping

import numpy as np

from loadvane.clock import iso
from loadvane.config.point import PointKind
from loadvane.files.adjusting import listed
from loadvane.files.channel import Channel
from loadvane.files.intervals import regular_interval, spans, spoken, usual_interval
from loadvane.files.table import Table

_MAX_LISTED = 40
_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


def describe(table: Table, uses: Mapping[str, tuple[PointKind | None, str]]) -> list[str]:
    """`uses` gives, by its name, the kind that a channel was read as, and what became of it."""
    shown = sorted(table.channels, key=lambda channel: channel.name not in uses)[:_MAX_LISTED]
    lines = [_times(table)]
    lines += [f"  {_channel(channel, *uses.get(channel.name, (None, 'not used')))}" for channel in shown]
    if more := len(table.channels) - len(shown):
        lines.append(f"  and {more:,} more series")
    read = {at for layout in (table.layout, *table.beside) for at in layout.columns_read}
    if unread := [f'"{name}"' for at, name in enumerate(table.layout.names) if name and at not in read]:
        lines.append(f"Columns that were not read: {', '.join(unread[:_MAX_LISTED])}.")
    if table.faults.count:
        lines.append(f"Left out ({table.faults.count:,}):")
        lines += [f"  {fault}" for fault in table.faults.describe()]
    return lines


def _times(table: Table) -> str:
    layout = table.layout
    timing = (at for each in (layout, *table.beside) for at in (each.time, each.clock) if at is not None)
    columns = " and ".join(f'"{layout.names[at]}"' for at in timing)
    zones = ", ".join(sorted(table.local_zones))
    facts = [
        f"Times are from {columns}" + (f" and {len(layout.slots)} columns a day" if layout.slots else ""),
        f"in periods of {spoken(layout.period)} from midnight" if layout.period else None,
        _ORDERS.get(table.date_order),
        f"taken as {zones} time" if zones else "with their own offset from UTC",
        "at the end of each interval" if table.channels[0].stamps_end else None,
    ]
    return ", ".join(filter(None, facts)) + "."


def _channel(channel: Channel, kind: PointKind | None, use: str) -> str:
    times = channel.times
    interval = regular_interval(times)
    lengths = spans(times)
    gaps = np.diff(times) - (10 * usual_interval(times) if lengths is None else lengths[:-1])
    count = int((gaps > 0).sum())
    longest = int(gaps.max(initial=0)) + (10 * usual_interval(times) if lengths is None else 0)
    facts = [
        " in ".join(filter(None, (kind, channel.unit))) or "no unit",
        f"{len(times):,} readings from {iso(int(times[0]))} to {iso(int(times[-1]))}",
        f"every {spoken(interval)}" if interval else f"about {spoken(usual_interval(times))} apart",
        f"{count:,} {'gap' if count == 1 else 'gaps'} of up to {spoken(longest)}" if count else "no gaps",
    ]
    return f"{channel.origin or listed([channel])} ({use}): {', '.join(facts)}"
