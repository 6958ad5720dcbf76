"""Tell what kind of readings a series holds."""

import numpy as np

from loadvane.clock import DAY
from loadvane.config.point import PointKind
from loadvane.files.channel import Channel
from loadvane.units import find_unit
from loadvane.units.catalogue import AMOUNTS, RATES

# Only the first changes count, so that later rows cannot alter how earlier ones are read; and only their
# direction, so that wild values cannot.
_FIRST_CHANGES = 200
_ENOUGH_CHANGES = 24


def counts_up(channel: Channel) -> bool | None:
    """Whether the values are a running total; None if there are too few changes to be sure."""
    rises, falls = _rises_and_falls(channel)
    if rises + falls < _ENOUGH_CHANGES:
        return None
    return True if falls <= rises / 8 else False if falls >= rises / 3 else None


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
