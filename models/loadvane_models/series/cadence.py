"""How often a point usually reports, judged at each reading from the readings up to it."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from loadvane_models.series.flags import Flag
from loadvane_models.series.rules import Floats, Mask, Method, Readings, Rules, Times

WINDOW = 15
LATE = 1.5  # times the usual interval: halfway to a missed reading
_UNEVEN_METER_WAIT = 20 * 60_000
_UNEVEN_SENSOR_WAIT = 3 * 3_600_000
_PUNCTUAL = 0.02  # of the usual interval
_ON_TIME_SHARE = 0.6
_ON_BEAT_SHARE = 0.9
_UNKNOWN = 2**62


@dataclass(frozen=True)
class Cadence:
    usual: Times  # at each reading; one step until there is more to go on
    unbroken: Mask  # whether nothing is missing between each reading and the one before
    _intervals: Times
    _counts: Times  # how many of the intervals were known at each reading

    def recent(self, reading: int) -> tuple[int, ...]:
        """All that must be remembered in order to go on from a reading."""
        return tuple(self._intervals[: self._counts[reading]][-WINDOW:].tolist())


def find_cadence(readings: Readings, rules: Rules, recent: tuple[int, ...]) -> Cadence:
    """`recent` holds the intervals that led up to the first reading."""
    waits = np.diff(readings["time"], prepend=readings["time"][0])
    timed = readings["flags"] & Flag.QUEUED == 0
    telling = timed & np.append(False, timed[:-1])
    intervals = np.concatenate([np.array(recent, np.int64), waits[telling]])
    counts = len(recent) + np.cumsum(telling)
    known = np.minimum(counts, WINDOW)

    windows = sliding_window_view(np.append(np.full(WINDOW, _UNKNOWN), intervals), WINDOW)[counts]
    windows.sort(axis=1)
    usual = windows[np.arange(len(readings)), np.maximum(known - 1, 0) // 2]
    # A single long interval is more likely a gap than a habit.
    usual = np.where(known < 2, np.minimum(usual, rules.grid.step), usual)
    once_a_step = _reports_once_a_step(windows, usual, rules.grid.step)
    usual[once_a_step & (usual > LATE * rules.grid.step)] = rules.grid.step

    # A punctual point that skips its turn has missed a reading. An uneven one is just taking its time.
    unbroken = waits <= LATE * usual
    patience = (
        _UNEVEN_SENSOR_WAIT if rules.method in (Method.SENSOR, Method.DIRECTION) else _UNEVEN_METER_WAIT
    )
    late = np.flatnonzero(~unbroken & (waits <= patience))
    turns = windows[late] / usual[late, None]
    on_time = (np.abs(turns - 1) <= _PUNCTUAL).sum(axis=1) >= _ON_TIME_SHARE * (known[late] - 1)
    on_the_beat = (_is_whole(turns) & (windows[late] < _UNKNOWN)).sum(axis=1) >= _ON_BEAT_SHARE * known[late]
    skipped = _is_whole(waits[late] / usual[late]) & (on_time & on_the_beat | once_a_step[late])
    unbroken[late] = ~skipped
    return Cadence(usual, unbroken, intervals, counts)


def _reports_once_a_step(windows: Times, usual: Times, step: int) -> Mask:
    """Even if it misses most of its turns, which the median would take for a slower or an uneven habit."""
    found = usual >= (1 - _PUNCTUAL) * step
    turns = windows[found] / step
    on_the_beat = (_is_whole(turns) | (windows[found] == _UNKNOWN)).all(axis=1)
    found[found] = on_the_beat & (np.abs(turns - 1) <= _PUNCTUAL).any(axis=1)
    return found


def _is_whole(turns: Floats) -> Mask:
    return np.abs(turns - turns.round()) <= _PUNCTUAL
