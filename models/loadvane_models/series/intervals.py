"""The stretch of time that each power, sensor or energy reading stands for."""

import numpy as np

from loadvane_models.series.cadence import Cadence
from loadvane_models.series.flags import Flag
from loadvane_models.series.pieces import PIECE, Pieces, records
from loadvane_models.series.rules import Mask, Readings, Rules, Times


def held_values(readings: Readings, cadence: Cadence, rules: Rules, until: int) -> Pieces:
    """Each value holds until the next. The last of a report-on-change point holds up to `until`."""
    values = readings["value"]
    if not rules.on_change:
        values = np.where(readings["flags"] & Flag.QUEUED, np.nan, values)
    return records(PIECE, readings["time"], _ends(readings, cadence, rules, until), values, False)


def interval_amounts(readings: Readings, cadence: Cadence, rules: Rules, until: int) -> Pieces:
    """Each amount covers the interval that its stamp starts or ends."""
    times, values = readings["time"], readings["value"]
    queued = readings["flags"] & Flag.QUEUED != 0
    looks_back = queued | (readings["flags"] & Flag.ENDS_INTERVAL != 0)
    ends = _ends(readings, cadence, rules, until)
    if not rules.on_change:
        starts = np.where(looks_back, _starts(readings, cadence, queued), times)
        pieces = records(PIECE, starts, np.where(looks_back, times, ends), values, queued)
        return _merge_backlogs(pieces, looks_back)

    # Each amount is used in the instant of its report, and nothing from then until the next.
    after_outage = queued & np.append(False, np.isnan(values[:-1]))
    starts = np.where(after_outage, np.roll(times, 1), times - looks_back)
    instants = records(PIECE, starts, times + ~looks_back, values, queued)
    rests = records(PIECE, instants["end"], ends, 0, False)[np.isfinite(values) & ~queued]
    return np.concatenate([_merge_backlogs(instants, looks_back), rests])


def spanned_amounts(readings: Readings) -> Pieces:
    """Interval amounts from a file, for a point whose live readings are a counter's."""
    starts = readings["time"]
    ends = starts + readings["span"]
    ends[:-1] = np.minimum(ends[:-1], starts[1:])
    return records(PIECE, starts, ends, readings["value"], False)


def _merge_backlogs(pieces: Pieces, looks_back: Mask) -> Pieces:
    """A backlog's amounts belong anywhere in the outage, which the next timely reading ends."""
    firsts = np.flatnonzero(~(np.append(False, pieces["estimated"][:-1]) & looks_back))
    merged = pieces[firsts]
    merged["end"] = np.maximum.reduceat(pieces["end"], firsts)
    totals = np.add.reduceat(np.nan_to_num(pieces["value"]), firsts)
    merged["value"] = np.where(merged["estimated"], totals, merged["value"])
    return merged


def _starts(readings: Readings, cadence: Cadence, queued: Mask) -> Times:
    times, spans = readings["time"], readings["span"]
    # The first reading has none before it, so the interval after it has to do.
    previous = np.append(times[0] - (spans[0] or cadence.usual[:2][-1]), times[:-1])
    own_starts = times - np.where(spans > 0, spans, cadence.usual)
    return np.where(queued | (cadence.unbroken & (spans == 0)), previous, np.maximum(previous, own_starts))


def _ends(readings: Readings, cadence: Cadence, rules: Rules, until: int) -> Times:
    times, spans = readings["time"], readings["span"]
    own_ends = times + np.where(spans > 0, spans, cadence.usual)
    if rules.on_change:
        following = np.append(times[1:], max(until, times[-1] + 1))
        return np.where(spans > 0, np.minimum(own_ends, following), following)
    following = np.append(times[1:], own_ends[-1])
    reaches_next = np.append(cadence.unbroken[1:], False) & (spans == 0)
    return np.where(reaches_next, following, np.minimum(own_ends, following))
