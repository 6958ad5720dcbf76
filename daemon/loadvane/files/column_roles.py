"""Tell a table's columns of readings from those that name or describe them."""

import re

from loadvane.files import clocks
from loadvane.files.layout import Layout
from loadvane.files.names import words
from loadvane.files.numbers import NUMBER
from loadvane.files.options import FileError
from loadvane.units import find_unit

# These are matched against a heading's words, in lower case.
VALUE_HEADINGS = ("value", "values", "state", "reading", "val", "mean", "object value", "present value")
_UNIT = re.compile(r"(\w+ )?(units?|uom|einheit|eenheid)( of measure(ment)?)?( \d+)?")
_ID = re.compile(r"(.* )?(id|no|nr|number|code|serial|mpan|mprn|ean|nmi|account)")
_NAME = re.compile(r"(.* )?(meter|point|channel|sensor|name|tag|series|register|site|building|field)")
_ASIDE = re.compile(r"(.* )?(status|quality|flags?|comments?|notes?|remarks?|estimated|duration)( ?\d+)?")
_QUALITY = re.compile(r"((data|value|reading|validation|source) )?(status|quality)( \d+)?")
_COUNTING = re.compile(
    r"|unnamed \d+|index|row|table|year|month|day|hour|minute|week|weekday|interval( length)?|"
    + clocks.PERIOD_HEADING.pattern
)


def names_a_series(heading: str) -> bool:
    return bool(_ID.fullmatch(words(heading)) or _NAME.fullmatch(words(heading)))


def describes_an_id(heading: str, headings: list[str]) -> bool:
    """As "Meter name" does beside "Meter id". Such a name may change while the meter stays the same."""
    subject, _, last = words(heading).rpartition(" ")
    ids = (words(other) for other in headings if _ID.fullmatch(words(other)))
    return last == "name" and any(each.startswith(subject) for each in ids)


def mostly(pattern: re.Pattern[str], cells: list[str]) -> bool:
    return 2 * sum(1 for cell in cells if pattern.fullmatch(cell)) > len(cells)


def sort_columns(layout: Layout, body: list[list[str]], timing: set[int | None], given: list[int]) -> None:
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
    if names_a_series(heading) and not mostly(NUMBER, cells) and not _has_fractions(cells):
        return bool(cells)
    if not cells or not all(cell.isalnum() for cell in cells):
        return False
    if _ID.fullmatch(heading):
        return True
    return bool(_NAME.fullmatch(heading)) and " " not in heading and (times_repeat or len(set(cells)) == 1)
