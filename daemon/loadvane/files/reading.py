"""Read a history file of any shape into channels."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from loadvane.files.adjusting import adjust
from loadvane.files.cells import read_cells
from loadvane.files.clocks import Style, period_length, period_numbers
from loadvane.files.date_parts import with_whole_dates
from loadvane.files.day_columns import with_days_in_rows
from loadvane.files.faults import Faults
from loadvane.files.finding_layout import find_layout
from loadvane.files.groups import split_rows
from loadvane.files.options import FileError, ReadOptions
from loadvane.files.rows import RowReader, Rows
from loadvane.files.table import ChannelBuilder, Table, ZoneOf

Progress = Callable[[str, float], None]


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
    builder = ChannelBuilder(table, rows, options, zone_of)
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
