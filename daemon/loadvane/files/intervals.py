"""How far apart a series' readings are. All is judged from the first of them, or from those nearby."""

import numpy as np

from loadvane.clock import DAY, HOUR, MINUTE, SECOND
from loadvane.files.channel import Ints

_FIRST_READINGS = 500
_RUN = 12  # equal gaps in a row that show a new interval, and not just readings that were lost


def usual_interval(times: Ints) -> int:
    return int(np.median(np.diff(times[:_FIRST_READINGS]))) if len(times) > 1 else 0


def regular_interval(times: Ints) -> int | None:
    """The interval that the series starts with, if its readings keep to one."""
    gaps = np.diff(times[:_FIRST_READINGS])
    if not len(gaps):
        return None
    lengths, counts = np.unique(gaps, return_counts=True)
    commonest = int(lengths[np.argmax(counts)])
    # Times that are only rounded to the minute are multiples of it too.
    with_losses = commonest > MINUTE and 4 * counts.max() > len(gaps) and not (gaps % commonest).any()
    return commonest if with_losses or 2 * counts.max() > len(gaps) else None


def spans(times: Ints) -> Ints | None:
    """How long each row of a regular series lasts. The interval may change along the way."""
    interval = regular_interval(times)
    if interval is None:
        return None
    gaps = np.diff(times)
    run_starts = np.flatnonzero(np.r_[True, gaps[1:] != gaps[:-1]])
    long_runs = run_starts[np.diff(run_starts, append=len(gaps)) >= _RUN]
    lengths = np.repeat(np.r_[interval, gaps[long_runs]], np.diff(np.r_[0, long_runs, len(times)]))
    # A row that is a little late, or a day of 25 hours, leaves no gap.
    uneven = np.flatnonzero(gaps != lengths[:-1])
    close = uneven[gaps[uneven] <= lengths[uneven] * 1.05]
    lengths[close] = gaps[close]
    return lengths


def spoken(interval: int) -> str:
    for length, unit in ((DAY, "d"), (HOUR, "h"), (MINUTE, "min")):
        if interval >= length and (interval % length == 0 or interval > 3 * length):
            return f"{interval / length:.3g} {unit}"
    return f"{interval / SECOND:.3g} s"
