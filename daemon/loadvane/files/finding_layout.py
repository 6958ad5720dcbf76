"""Find a table's header and its times, from its first rows."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

import pyarrow as pa

from loadvane.clock import DAY
from loadvane.files import clocks
from loadvane.files.batch import Batch
from loadvane.files.channel import Mask
from loadvane.files.column_roles import mostly, sort_columns
from loadvane.files.header import TIME_HEADING, find_header
from loadvane.files.layout import Layout
from loadvane.files.names import words
from loadvane.files.numbers import BLANKS
from loadvane.files.options import FileError, ReadOptions
from loadvane.files.stamps import StampReader

# Headings are matched by their words, in lower case.
_END = re.compile(r"\b(end|ending|ended|until|to|he|bis|ende|fin|tot|einde?|hasta)\b")
_HALF = re.compile(r"[AaPp][Mm]")
_ZONE_HEADING = re.compile(r"(time ?)?zone|tz|(utc|tz|time ?zone) offset")
_ZONE = re.compile(r"Z|UTC|GMT|BST|[ECMP][SD]T|[CE]ES?T|(UTC|GMT)?[-+]\d\d:?\d\d")


def find_layout(head: Batch, options: ReadOptions) -> Layout:
    cells: list[list[str]] = [column.to_pylist() for column in head.columns]
    stamped = _stamped(cells, options)
    if not stamped:
        raise FileError(
            "no row has a date and time, such as 2026-03-29 14:00 or 29/03/2026 14:00. "
            "If they do, name its column with --time-column, or give --separator."
        )
    rows = list(zip(*cells, strict=True))
    fullest = max(stamped, key=lambda at: stamped[at].sum())
    header, first_row, units = find_header(rows, stamped[fullest], fullest)
    used = [at for at, column in enumerate(cells) if column[header if header >= 0 else first_row]]
    headings = list(rows[header]) if header >= 0 else []
    if units:  # the time may have its heading beside the units
        headings[fullest] = headings[fullest] or units.get(fullest, "")
    names = _names(headings, max(fullest, *used) + 1)
    body = _filled_cells(cells, range(first_row, len(rows)))
    dated = [at for at in stamped if at < len(names) and 2 * stamped[at][first_row:].sum() > len(body[at])]
    # The date of the export, or of the start of its range, is the same in every row.
    dated.sort(key=lambda at: len(set(body[at])) == 1)
    time = _column(names, options.time_column, "--time-column") if options.time_column else None
    layout = Layout(first_row, names, _start_column(dated or [fullest], names) if time is None else time)
    layout.units = units
    if layout.time in stamped:
        # A row of totals has sums where the others have hours and ids.
        has_time, dates = stamped[layout.time], cells[layout.time]
        is_sparse = 2 * has_time[first_row:].sum() < len(rows) - first_row
        timed = [at for at in range(first_row, len(rows)) if has_time[at] or (is_sparse and not dates[at])]
        body = _filled_cells(cells, timed)
    given = [_column(names, name, "--id-column") for name in options.id_columns]
    sort_columns(layout, body, _find_timing(layout, body, dated, given), given)
    return layout


def _filled_cells(cells: list[list[str]], rows: Sequence[int]) -> list[list[str]]:
    return [[column[at] for at in rows if column[at].lower() not in BLANKS] for column in cells]


def _find_timing(
    layout: Layout, body: list[list[str]], dated: list[int], given: list[int]
) -> set[int | None]:
    """Note what completes the time. Gives every column that holds times, or goes with other times."""
    names = layout.names
    others = _tables_beside(layout, sorted(dated))
    own = [at for at in range(len(names)) if at not in others]
    clock_columns = [at for at in own if mostly(clocks.CLOCK_CELL, body[at])]
    if not any(":" in cell and not re.search(clocks.MIDNIGHT, cell) for cell in body[layout.time]):
        candidates = {at: body[at] for at in own if at != layout.time and at not in given}
        _find_time_of_day(layout, candidates, clock_columns)
    if layout.clock is not None:
        layout.dates_carry = 2 * len(body[layout.time]) < len(body[layout.clock])
    if any(_END.search(words(names[at])) for at in (layout.time, layout.clock) if at is not None):
        layout.stamps_end = True
    if not layout.slots and layout.clock_style is not clocks.Style.PERIOD:
        zones = (at for at in own if _ZONE_HEADING.fullmatch(words(names[at])) and mostly(_ZONE, body[at]))
        layout.suffixes = [at for at in own if mostly(_HALF, body[at])][:1] + list(zones)[:1]
    return {layout.time, layout.clock, *layout.suffixes, *dated, *clock_columns, *layout.slots, *others}


def _stamped(cells: list[list[str]], options: ReadOptions) -> dict[int, Mask]:
    """Which cells are times, for each column that has any."""

    def find(columns: Iterable[int], numbers: bool) -> dict[int, Mask]:
        reader = StampReader(numbers=numbers)
        return {at: found for at in columns if (found := reader.read(pa.array(cells[at])).readable).any()}

    spelled = find(range(len(cells)), numbers=False)
    # A counter may well read 1700000000, so a number is a time only under a heading that says so.
    titles = [words(options.time_column)] if options.time_column else None
    if not titles and any(2 * found.sum() >= len(found) for found in spelled.values()):
        return spelled
    tops = {at: [words(cell) for cell in column[:50]] for at, column in enumerate(cells)}
    is_named = titles.__contains__ if titles else TIME_HEADING.search
    return spelled | find((at for at, top in tops.items() if any(map(is_named, top))), numbers=True)


def _names(headings: list[str], width: int) -> list[str]:
    """The second column called Usage is "Usage (2)"."""
    seen: Counter[str] = Counter()
    names = []
    for at in range(width):
        name = " ".join(headings[at].split()) if headings else f"column {at + 1}"
        seen[name] += 1
        names.append(f"{name} ({seen[name]})" if name and seen[name] > 1 else name)
    return names


def _column(names: list[str], wanted: str, flag: str) -> int:
    for at, name in enumerate(names):
        if words(name) == words(wanted):
            return at
    raise FileError(f'{flag} names "{wanted}", but the columns are: {", ".join(names[:30])}.')


def _start_column(columns: list[int], names: list[str]) -> int:
    return min(columns, key=lambda at: (bool(_END.search(words(names[at]))), "utc" not in words(names[at])))


def _tables_beside(layout: Layout, dated: list[int]) -> set[int]:
    """Trend exports may give each series its own times. Gives the columns that go with the other times."""

    def last_word(at: int) -> list[str]:
        return re.findall(r"[^\W\d]+", words(layout.names[at]))[-1:]

    starts = [
        at
        for at in dated
        if last_word(at) == last_word(layout.time) and not _END.search(words(layout.names[at]))
    ]
    tables = {start: range(start, end) for start, end in pairwise([*starts, len(layout.names)])}
    if layout.time not in tables or any(set(columns) <= set(dated) for columns in tables.values()):
        return set()
    del tables[layout.time]
    layout.other_times = [layout.names[start] for start in tables]
    return {at for columns in tables.values() for at in columns}


def _find_time_of_day(layout: Layout, columns: dict[int, list[str]], clock_columns: list[int]) -> None:
    names = layout.names
    hours = clock_columns or [at for at in columns if clocks.HOUR_HEADING.fullmatch(words(names[at]))]
    if hours:
        layout.clock = _start_column(hours, names)
        layout.clock_style = clocks.style_of(columns.get(layout.clock, []))
        return
    for at, cells in columns.items():
        if clocks.counts_periods(names[at], cells):
            layout.clock, layout.clock_style = at, clocks.Style.PERIOD
            return
    layout.slots, layout.clock_style = clocks.find_slots({at: names[at] for at in columns})
    counts_from_1 = layout.is_numbered and 0 not in layout.slots.values()
    if counts_from_1 or DAY in layout.slots.values():
        layout.stamps_end = True
