"""Turn a channel into readings of a point's own kind and unit."""

from typing import NamedTuple

import numpy as np

from loadvane.clock import HOUR
from loadvane.config.point import Point, PointKind
from loadvane.errors import LoadvaneError
from loadvane.files.channel import Channel, Floats, Ints, Mask
from loadvane.files.intervals import spans, usual_interval
from loadvane.files.kinds import can_only_be_a_count, counts_up, guess_kind
from loadvane.units import Measure, UnitError, convert, find_unit
from loadvane.units.catalogue import AMOUNTS, RATES
from loadvane_models.series.flags import Flag


class HistoryError(LoadvaneError):
    """History does not suit the point that it is meant for."""


class Readings(NamedTuple):
    times: Ints
    values: Floats
    spans: Ints  # 0 where there is none
    flags: Ints

    def where(self, keep: Mask) -> "Readings":
        return self if keep.all() else Readings(*(column[keep] for column in self))  # type: ignore[arg-type]


def kind_in_file(channel: Channel, point: Point) -> PointKind:
    """The point's own kind, unless the user, the unit or the values show another."""
    unit = find_unit(channel.unit)
    if channel.kind or channel.stored or point.kind is PointKind.SENSOR:
        return channel.kind or point.kind
    if unit and unit.quantity in RATES:
        return PointKind.POWER
    is_amount = bool(unit and unit.quantity in AMOUNTS)
    rising = counts_up(channel)
    if point.kind is PointKind.POWER and not is_amount and not can_only_be_a_count(channel):
        return point.kind
    if point.kind is PointKind.POWER and is_amount and (rising or guess_kind(channel) is PointKind.ENERGY):
        return PointKind.COUNTER if rising else PointKind.ENERGY
    if point.kind is PointKind.COUNTER and (rising is not False or point.wraps_at):
        return point.kind
    if point.kind is PointKind.COUNTER and is_amount:
        return PointKind.ENERGY
    if point.kind is PointKind.ENERGY and not rising:
        return point.kind
    raise HistoryError(
        f'"{channel.name}" {"goes up and down" if rising is False else "keeps rising"}, but its point is of '
        f'kind "{point.kind}". Say what the file holds: --kind "{channel.name}=counter", =energy or =power.'
    )


def to_readings(channel: Channel, point: Point, multiply: bool | None) -> Readings:
    kind = kind_in_file(channel, point)
    zeros = np.broadcast_to(np.int64(0), len(channel.times))
    readings = Readings(channel.times, channel.values, *(channel.stored or (zeros, zeros)))
    if kind is PointKind.COUNTER and point.kind is not kind:
        readings = gains(channel)
    elif kind is not PointKind.COUNTER and not channel.stored:
        readings = _as_intervals(readings, channel, point, kind)
    try:
        values, converted = _in_unit_of(point, readings, channel.unit, kind)
    except UnitError as error:
        raise HistoryError(
            f'"{channel.name}" does not suit its point: loadvane {error}. '
            f'If the file\'s unit is wrong, give --unit "{channel.name}=UNIT".'
        ) from None
    if multiply is None and point.multiplier != 1 and converted and not channel.stored:
        raise HistoryError(
            f'"{channel.name}" is in {channel.unit}, which is converted to {point.unit}, and its point also '
            f"has a multiplier of {point.multiplier:g}. Give --multiply to apply both, or --no-multiply."
        )
    if point.multiplier != 1 and (not channel.stored if multiply is None else multiply):
        values = values * point.multiplier
    return readings._replace(values=values).where(np.isfinite(values))


def gains(counter: Channel) -> Readings:
    """What a counter gained between readings. A fall says nothing, and nor does the recovery from it."""
    gained = np.diff(counter.values)
    sound = (gained >= 0) & np.r_[True, gained >= 0][:-1]
    return Readings(
        counter.times[:-1], gained, np.diff(counter.times), np.zeros(len(gained), np.int64)
    ).where(sound)


def _as_intervals(readings: Readings, channel: Channel, point: Point, kind: PointKind) -> Readings:
    at_end = point.stamp == "end" if channel.stamps_end is None else channel.stamps_end
    times = readings.times
    lengths = None if point.on_change and kind is point.kind else spans(times)
    if lengths is None and kind is not point.kind and point.kind is not PointKind.SENSOR:
        if len(times) < 2:
            raise HistoryError(
                f'"{channel.name}" has one reading, so the interval that it covers is unknown.'
            )
        usual, gaps = usual_interval(times), np.diff(times)
        lengths = np.r_[np.where(gaps <= 3 * usual, gaps, usual), usual]
    if lengths is None:
        flag = Flag.ENDS_INTERVAL if at_end and kind is PointKind.ENERGY else Flag.NONE
        return readings._replace(flags=readings.flags + int(flag)) if flag else readings
    if at_end:
        lengths = np.r_[lengths[:1], lengths[:-1]]
        times = times - lengths
    return readings._replace(times=times, spans=lengths)


def _in_unit_of(point: Point, readings: Readings, unit: str, kind: PointKind) -> tuple[Floats, bool]:
    """The values, and whether they changed scale."""
    was_rate, is_rate = kind is PointKind.POWER, point.kind is PointKind.POWER
    both_known = bool(unit and point.unit)
    if was_rate == is_rate or point.kind is PointKind.SENSOR:
        if both_known and convert(1.0, unit, point.unit) != 1:
            return convert(readings.values, unit, point.unit), True
        return readings.values, False
    factor = Measure(unit, was_rate, 1).factor_to(Measure(point.unit, is_rate, 1)) if both_known else 1
    hours = readings.spans / HOUR
    return readings.values * factor * (hours if was_rate else 1 / hours), factor != 1
