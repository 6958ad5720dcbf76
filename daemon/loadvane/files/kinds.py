"""Tell what kind of readings a series holds."""

import numpy as np

from loadvane.clock import DAY
from loadvane.config.point import PointKind
from loadvane.files.channel import Channel
from loadvane.files.intervals import usual_interval
from loadvane.units import find_unit
from loadvane.units.catalogue import AMOUNTS, RATES

# Only the first changes count, so that later rows cannot alter how earlier ones are read; and only their
# direction, so that wild values cannot.
_FIRST_CHANGES = 200
_ENOUGH_CHANGES = 24
_ENOUGH_GAPS = 3


def counts_up(channel: Channel) -> bool | None:
    """Whether the values are a running total; None if there are too few changes to be sure."""
    rises, falls = _rises_and_falls(channel)
    if rises + falls < _ENOUGH_CHANGES:
        return None
    return True if falls <= rises / 8 else False if falls >= rises / 3 else None


def can_only_be_a_count(channel: Channel) -> bool:
    """No load rises for days on end. An even ramp is a test signal, and shows nothing."""
    rises, falls = _rises_and_falls(channel)
    gains = np.diff(channel.values[:_FIRST_CHANGES])
    is_long = rises >= _ENOUGH_CHANGES and channel.times[-1] - channel.times[0] >= DAY
    return bool(is_long and falls <= rises / 100 and not np.allclose(gains, gains[0]))


def skips_standstills(counter: Channel) -> bool:
    """Whether it has rows only while it moves, as a solar meter's history may have none at night."""
    times, counts = counter.times[:_FIRST_CHANGES], counter.values[:_FIRST_CHANGES]
    waits, gains = np.diff(times), np.diff(counts)
    is_gap = waits > 3 * usual_interval(times)
    if is_gap.sum() < _ENOUGH_GAPS:
        return False
    # The row that ends a standstill has gained about as much as any other.
    return bool(np.median(gains[is_gap]) <= 1.5 * gains[~is_gap].mean())


def guess_kind(channel: Channel) -> PointKind | None:
    """None if neither its unit nor its values say."""
    if channel.kind:
        return channel.kind
    unit = find_unit(channel.unit)
    if unit and unit.quantity not in AMOUNTS:
        return PointKind.POWER if unit.quantity in RATES else PointKind.SENSOR
    rises, falls = _rises_and_falls(channel)
    if rises > 1 and falls <= rises / 5:
        return PointKind.COUNTER
    return PointKind.ENERGY if unit else None


def _rises_and_falls(channel: Channel) -> tuple[int, int]:
    values = channel.values
    changed = np.flatnonzero(values[1:] != values[:-1])
    # A whole day at least, because a morning of frequent readings rises all the way.
    first_days = np.searchsorted(channel.times, channel.times[changed[:1]] + 2 * DAY).max(initial=0)
    changed = changed[: max(_FIRST_CHANGES, np.searchsorted(changed, first_days))]
    rises = int((values[changed + 1] > values[changed]).sum())
    return rises, len(changed) - rises
