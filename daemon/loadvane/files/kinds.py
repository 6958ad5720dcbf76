"""Tell what kind of readings a series holds."""

import numpy as np

from loadvane.config.point import PointKind
from loadvane.files.channel import Channel, Floats
from loadvane.units import find_unit
from loadvane.units.catalogue import AMOUNTS, RATES

# Only the first changes count, so that later rows cannot alter how earlier ones are read; and only their
# direction, so that wild values cannot.
_FIRST_CHANGES = 200
_ENOUGH_CHANGES = 24


def counts_up(values: Floats) -> bool | None:
    """Whether the values are a running total; None if there are too few changes to be sure."""
    rises, falls = _rises_and_falls(values)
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
    rises, falls = _rises_and_falls(channel.values)
    if rises > 1 and falls <= rises / 5:
        return PointKind.COUNTER
    return PointKind.ENERGY if unit else None


def _rises_and_falls(values: Floats) -> tuple[int, int]:
    changed = np.flatnonzero(values[1:] != values[:-1])[:_FIRST_CHANGES]
    rises = int((values[changed + 1] > values[changed]).sum())
    return rises, len(changed) - rises
