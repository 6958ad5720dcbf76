"""A meter's last two days as the points of two SVG shapes, light enough to draw for every row of a list."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from loadvane.clock import DAY
from loadvane.store.browsing import JudgedStep

LENGTH = 2 * DAY
WIDTH, HEIGHT = 192, 40
_WILD = 50  # times the median size, beyond which a reading would flatten the rest


class Sparkline(NamedTuple):
    readings: str
    normal_range: str


def sparkline(steps: Sequence[JudgedStep], step: int) -> Sparkline | None:
    readings = [(own.time, own.reading) for own in steps if own.reading is not None]
    ranges = [
        (own.time, own.lower, own.upper) for own in steps if own.lower is not None and own.upper is not None
    ]
    if len(readings) < 2:
        return None
    values = [value for _, value in readings] + [upper for _, _, upper in ranges]
    ceiling = _WILD * median([abs(value) for value in values if value] or [1])
    tame = [0.0, *(value for value in values if abs(value) <= ceiling)]
    low, size, end = min(tame), max(tame) - min(tame) or 1, steps[-1].time

    def place(time: int, value: float) -> str:
        share = min(max((value - low) / size, 0), 1)
        return f"{WIDTH * (1 - (end - time) / LENGTH):.0f},{HEIGHT - 2 - share * (HEIGHT - 4):.1f}"

    times = {time for time, _ in readings}
    path = "".join(("L" if time - step in times else "M") + place(time, value) for time, value in readings)
    outline = [place(time, upper) for time, _, upper in ranges]
    outline += [place(time, lower) for time, lower, _ in reversed(ranges)]
    return Sparkline(path, " ".join(outline))
