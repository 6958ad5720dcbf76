"""Find the header among a table's titles."""

import re

import numpy as np

from loadvane.files.channel import Mask
from loadvane.files.dates import readings_of
from loadvane.files.names import words
from loadvane.files.numbers import BLANKS, NUMBER
from loadvane.units import find_unit

TIME_HEADING = re.compile(
    r"time|date|stamp|epoch|unix|zeit|datum|\b(ts|t|utc|start|end|from|hour|period|interval)\b"
)


def find_header(rows: list[tuple[str, ...]], stamped: Mask, time: int) -> tuple[int, int, dict[int, str]]:
    """The header's row (or -1), the first row of readings, and the units if they have a row of their own."""
    filled = [at for at, row in enumerate(rows) if any(row)]
    # A date among the titles has no run of dates after it.
    runs = (at for n, at in enumerate(filled) if stamped[filled[n : n + 3]].all())
    start = next(runs, int(np.argmax(stamped)))
    in_use = {at for row in rows[start : start + 50] for at, cell in enumerate(row) if cell} - {time}
    above = {
        at: [rows[at][n] for n in in_use if rows[at][n]] for at in filled if at < start and not stamped[at]
    }
    widest = max(map(len, above.values()), default=0)
    rivals = [at for at, headings in above.items() if headings and 2 * len(headings) >= widest]

    def is_units(at: int) -> bool:
        units = [find_unit(cell.strip("[]()")) for cell in above.get(at, ()) if cell.lower() not in BLANKS]
        return 2 * sum(map(bool, units)) >= len(units) > 0

    def is_under_header(at: int) -> bool:
        """As ",kW,kWh" may be. But "time,kW" under a title is the header itself."""
        over = at - 1 in rivals and len(above[at - 1]) >= len(above[at])
        return over and is_units(at) and (is_titled(at - 1) or not rows[at - 1][time] or not is_titled(at))

    def is_titled(at: int) -> bool:
        return bool(TIME_HEADING.search(words(rows[at][time]))) and not any(map(readings_of, above[at]))

    def fitness(at: int) -> tuple[bool, bool, bool, int]:
        """The nearest row is the header, unless it holds units, or is a row of readings with a bad time."""
        wordy = not any(NUMBER.match(cell) or readings_of(cell) for cell in above[at])
        return not is_under_header(at), is_titled(at) and at in rivals[-3:], wordy, at

    if not rivals:
        return -1, int(np.argmax(stamped)), {}
    header = rows.index(rows[max(rivals, key=fitness)])  # files that were joined repeat it
    if not is_units(header + 1):
        return header, header + 1, {}
    units = (cell.strip("[]()") for cell in rows[header + 1])
    return header, header + 2, {at: unit for at, unit in enumerate(units) if unit.lower() not in BLANKS}
