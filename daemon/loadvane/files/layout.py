"""Find a table's header, and what each of its columns is for, from its first rows."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

import pyarrow as pa

from loadvane.clock import DAY
from loadvane.files import clocks
from loadvane.files.cells import Batch
from loadvane.files.channel import Mask
from loadvane.files.header import TIME_HEADING, find_header
from loadvane.files.names import words
from loadvane.files.numbers import BLANKS, NUMBER
from loadvane.files.options import FileError, ReadOptions
from loadvane.files.stamps import StampReader
from loadvane.units import find_unit

EXPORTED_READINGS = ("time", "point", "value", "unit", "site", "span_ms", "flags")
# These are matched against a heading's words, in lower case.
VALUE_HEADINGS = ("value", "values", "state", "reading", "val", "mean", "object value", "present value")
_END = re.compile(r"\b(end|ending|ended|until|to|he|bis|ende|fin|tot|einde?|hasta)\b")
_UNIT = re.compile(r"(\w+ )?(units?|uom|einheit|eenheid)( of measure(ment)?)?( \d+)?")
_HALF = re.compile(r"[AaPp][Mm]")
_ZONE_HEADING = re.compile(r"(time ?)?zone|tz|(utc|tz|time ?zone) offset")
_ZONE = re.compile(r"Z|UTC|GMT|BST|[ECMP][SD]T|[CE]ES?T|(UTC|GMT)?[-+]\d\d:?\d\d")
_ID = re.compile(r"(.* )?(id|no|nr|number|code|serial|mpan|mprn|ean|nmi|account)")
_NAME = re.compile(r"(.* )?(meter|point|channel|sensor|name|tag|series|register|site|building|field)")
_ASIDE = re.compile(r"(.* )?(status|quality|flags?|comments?|notes?|remarks?|estimated|duration)( ?\d+)?")
_QUALITY = re.compile(r"((data|value|reading|validation|source) )?(status|quality)( \d+)?")
_COUNTING = re.compile(
    r"|unnamed \d+|index|row|table|year|month|day|hour|minute|week|weekday|interval( length)?|"
    + clocks.PERIOD_HEADING.pattern
)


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
    def is_export(self) -> bool:
        return tuple(self.names) == EXPORTED_READINGS


def names_a_series(heading: str) -> bool:
    return bool(_ID.fullmatch(words(heading)) or _NAME.fullmatch(words(heading)))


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
    body = [[cell for cell in column[first_row:] if cell.lower() not in BLANKS] for column in cells]
    dated = [at for at in stamped if at < len(names) and 2 * stamped[at][first_row:].sum() > len(body[at])]
    # The date of the export, or of the start of its range, is the same in every row.
    dated.sort(key=lambda at: len(set(body[at])) == 1)
    time = _column(names, options.time_column, "--time-column") if options.time_column else None
    layout = Layout(first_row, names, _start_column(dated or [fullest], names) if time is None else time)
    layout.units = units
    given = [_column(names, name, "--id-column") for name in options.id_columns]
    others = _tables_beside(layout, sorted(dated))
    own = [at for at in range(len(names)) if at not in others]
    clock_columns = [at for at in own if _mostly(clocks.CLOCK_CELL, body[at])]
    if not any(":" in cell and not re.search(clocks.MIDNIGHT, cell) for cell in body[layout.time]):
        candidates = {at: body[at] for at in own if at != layout.time and at not in given}
        _find_time_of_day(layout, candidates, clock_columns)
    if layout.clock is not None:
        layout.dates_carry = 2 * len(body[layout.time]) < len(body[layout.clock])
    if any(_END.search(words(names[at])) for at in (layout.time, layout.clock) if at is not None):
        layout.stamps_end = True
    if not layout.slots and layout.clock_style is not clocks.Style.PERIOD:
        zones = (at for at in own if _ZONE_HEADING.fullmatch(words(names[at])) and _mostly(_ZONE, body[at]))
        layout.suffixes = [at for at in own if _mostly(_HALF, body[at])][:1] + list(zones)[:1]
    timing = {layout.time, layout.clock, *layout.suffixes, *dated, *clock_columns, *layout.slots}
    _sort_columns(layout, body, timing | others, given)
    return layout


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


def _mostly(pattern: re.Pattern[str], cells: list[str]) -> bool:
    return 2 * sum(1 for cell in cells if pattern.fullmatch(cell)) > len(cells)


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
    layout.slots, layout.period = clocks.find_slots({at: names[at] for at in columns})
    if DAY in layout.slots.values():
        layout.stamps_end = True


def _sort_columns(layout: Layout, body: list[list[str]], timing: set[int | None], given: list[int]) -> None:
    if layout.is_export:
        layout.values, layout.labels, layout.unit_columns = [2, 5, 6], [4, 1], {2: 3}
        return
    moments = list(
        zip(body[layout.time], body[layout.time if layout.clock is None else layout.clock], strict=False)
    )
    times_repeat = len(set(moments)) < 0.75 * len(moments)
    unit_columns, quality_columns = [], []
    for at, name in enumerate(layout.names):
        cells, heading = body[at], words(name)
        if at not in timing and _QUALITY.fullmatch(heading):
            quality_columns.append(at)
        if at in timing or at in given or (_ASIDE.fullmatch(heading) and not _has_fractions(cells)):
            continue
        if _UNIT.fullmatch(heading) and not any(map(NUMBER.match, cells)):
            unit_columns.append(at)
        elif heading in VALUE_HEADINGS and not layout.slots and (heading != "state" or _has_fractions(cells)):
            layout.values.append(at)
        elif layout.slots or not _is_numeric(cells) or _is_id(heading, cells, times_repeat):
            if (times_repeat or len(set(cells)) <= max(len(cells) / 2, 12)) and heading != "total":
                layout.labels.append(at)
        elif _has_fractions(cells) or not _COUNTING.fullmatch(heading):
            layout.values.append(at)
    layout.values = list(layout.slots) or layout.values
    layout.labels = given or layout.labels + unit_columns
    if not layout.values:
        raise FileError(f"no column has numbers. The columns are: {', '.join(layout.names[:30])}.")
    for unit in unit_columns:
        layout.unit_columns |= dict.fromkeys(layout.slots or [_described_by(unit, layout)], unit)
    for quality in quality_columns:
        judged = layout.values if len(quality_columns) == 1 else [_described_by(quality, layout)]
        layout.quality_columns |= dict.fromkeys(judged, quality)


def _described_by(column: int, layout: Layout) -> int:
    """A unit or a status is that of the values before it, or else of those after."""
    return max((at for at in layout.values if at < column), default=layout.values[0])


def _is_numeric(cells: list[str]) -> bool:
    """A column that starts empty, or with a run of error texts, may still be one of readings."""
    numbers = [match for cell in cells if (match := NUMBER.match(cell))]
    units = {match["unit"] for match in numbers}
    odd_unit = len(units) == 1 and len(set(cells)) > 12
    return 5 * sum(odd_unit or not m["unit"] or bool(find_unit(m["unit"])) for m in numbers) >= len(cells)


def _has_fractions(cells: list[str]) -> bool:
    return any(re.fullmatch(r"-?\d+[.,]\d+", cell) for cell in cells)


def _is_id(heading: str, cells: list[str], times_repeat: bool) -> bool:
    if names_a_series(heading) and not _mostly(NUMBER, cells) and not _has_fractions(cells):
        return bool(cells)
    if not cells or not all(cell.isalnum() for cell in cells):
        return False
    if _ID.fullmatch(heading):
        return True
    return bool(_NAME.fullmatch(heading)) and " " not in heading and (times_repeat or len(set(cells)) == 1)
