"""Make a channel of one column of a group of rows: in UTC, in one unit, in order, and without repeats."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from loadvane.files.channel import Floats, Ints, Mask, Smalls
from loadvane.files.faults import Faults, quoted
from loadvane.files.numbers import BLANKS
from loadvane.files.options import FileError
from loadvane.units import UnitError, convert, find_unit

_FIRST_READINGS = 200


class Cells(NamedTuple):
    """A series as it stands in the file."""

    lines: Smalls
    values: Floats
    units: Smalls | None


def in_one_unit(
    cells: Cells, names: list[str], stated: str, column: str, faults: Faults
) -> tuple[Floats, str]:
    """The unit is that of most of the first cells, or else the heading's. Others convert to it."""
    if cells.units is None:
        return cells.values, stated
    filled = ~np.isnan(cells.values)
    own = {code: names[code] for code in np.flatnonzero(np.bincount(cells.units[filled])).tolist()}
    own = {code: symbol(name) for code, name in own.items() if name.lower() not in BLANKS}
    first = Counter(own.get(code, "") for code in cells.units[filled][:_FIRST_READINGS].tolist())
    commonest = first.most_common(1)[0][0] if first else ""
    unit = commonest or stated or next((name for name in first if find_unit(name)), "")
    values = cells.values
    for code, name in own.items():
        if name == unit:
            continue
        here = filled & (cells.units == code)
        try:
            values = np.where(here, convert(values, name, unit), values)
        except UnitError:
            wrong = f"is in {quoted(name)}, unlike the others"
            faults.add(here, cells.lines, column, lambda at, wrong=wrong: f"{cells.values[at]:g} {wrong}")  # type: ignore[misc]
            values = np.where(here, np.nan, values)
    return values, unit


def symbol(text: str) -> str:
    return unit.symbol if (unit := find_unit(text)) else text


def in_order(times: Ints, cells: Cells, keep: Mask, name: str, faults: Faults) -> Ints | slice:
    """Which cells to take, oldest first. Of two for one time, the later in the file is taken."""
    if keep.all() and (times[1:] > times[:-1]).all():
        return slice(None)
    order = np.flatnonzero(keep)
    order = order[np.argsort(times[order], kind="stable")]
    repeats = np.flatnonzero(np.diff(times[order]) == 0)
    earlier, later = order[repeats], order[repeats + 1]
    differ = cells.values[earlier] != cells.values[later]
    if differ.sum() > max(len(order) / 4, 4):
        one, other = cells.lines[earlier[differ][0]], cells.lines[later[differ][0]]
        raise FileError(
            f'"{name}" often has different values for one time, as on lines {one} and {other}. '
            "If a column tells several series apart, name it with --id-column."
        )
    lines = cells.lines
    faults.add(
        differ, lines[earlier], name, lambda at: f"line {lines[later[at]]} has another value for its time"
    )
    return np.delete(order, repeats)
