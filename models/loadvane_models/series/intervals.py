"""The stretch of time that each power, sensor or energy reading stands for."""

import numpy as np

from loadvane_models.series.cadence import Cadence
from loadvane_models.series.flags import Flag
from loadvane_models.series.pieces import PIECE, Pieces, concentrate, records
from loadvane_models.series.rules import Readings, Rules, Times


def held_values(readings: Readings, cadence: Cadence, rules: Rules, until: int) -> Pieces:
    """Each value holds until the next. The last of a report-on-change point holds up to `until`."""
    values = readings["value"]
    if not rules.on_change:
        values = np.where(readings["flags"] & Flag.QUEUED, np.nan, values)
    return records(PIECE, readings["time"], _ends(readings, cadence, rules, until), values, False)


def interval_amounts(readings: Readings, cadence: Cadence, rules: Rules, until: int) -> Pieces:
    times, spans = readings["time"], readings["span"]
    queued = readings["flags"] & Flag.QUEUED != 0
    looks_back = queued | (readings["flags"] & Flag.ENDS_INTERVAL != 0)

    # The first reading has none before it, so the interval after it has to do.
    previous = np.append(times[0] - (spans[0] or cadence.usual[:2][-1]), times[:-1])
    reaches_back = queued | rules.on_change | (cadence.unbroken & (spans == 0))
    lengths = np.where(spans > 0, spans, cadence.usual)
    starts = np.where(reaches_back, previous, np.maximum(previous, times - lengths))
    pieces = records(
        PIECE,
        np.where(looks_back, starts, times),
        np.where(looks_back, times, _ends(readings, cadence, rules, until)),
        readings["value"],
        queued,
    )

    # A backlog's amounts belong anywhere in the outage, which the next timely reading ends.
    joins = np.append(False, queued[:-1]) & looks_back
    firsts = np.flatnonzero(~joins)
    merged = pieces[firsts]
    merged["end"] = np.maximum.reduceat(pieces["end"], firsts)
    totals = np.add.reduceat(np.nan_to_num(pieces["value"]), firsts)
    merged["value"] = np.where(merged["estimated"], totals, merged["value"])
    if not rules.on_change:
        return merged

    known = np.isfinite(merged["value"])
    amounts = concentrate(merged[known], at_start=~looks_back[firsts][known])
    # Nothing was used between the last report and the clock, or a gap marker.
    after = np.append(times[1:], until)
    silent = looks_back & np.isfinite(readings["value"]) & ~queued
    silent &= np.append(~looks_back[1:] | np.isnan(readings["value"][1:]), True)
    return np.concatenate([amounts, records(PIECE, times, after, 0, False)[silent]])


def spanned_amounts(readings: Readings) -> Pieces:
    """Interval amounts from a file, for a point whose live readings are a counter's."""
    starts = readings["time"]
    ends = starts + readings["span"]
    ends[:-1] = np.minimum(ends[:-1], starts[1:])
    return records(PIECE, starts, ends, readings["value"], False)


def _ends(readings: Readings, cadence: Cadence, rules: Rules, until: int) -> Times:
    times, spans = readings["time"], readings["span"]
    own_ends = times + np.where(spans > 0, spans, cadence.usual)
    if rules.on_change:
        following = np.append(times[1:], max(until, times[-1] + 1))
        return np.where(spans > 0, np.minimum(own_ends, following), following)
    following = np.append(times[1:], own_ends[-1])
    reaches_next = np.append(cadence.unbroken[1:], False) & (spans == 0)
    return np.where(reaches_next, following, np.minimum(own_ends, following))
