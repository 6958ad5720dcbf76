"""Turn a run of readings into pieces, and say how far those are final."""

from copy import deepcopy
from dataclasses import dataclass, field

import numpy as np

from loadvane_models.series.cadence import Cadence
from loadvane_models.series.counter import CounterReader
from loadvane_models.series.flags import Flag
from loadvane_models.series.intervals import held_values, interval_amounts
from loadvane_models.series.ledger import Track
from loadvane_models.series.pieces import PIECE, Pieces
from loadvane_models.series.rules import Finding, Readings, Rules, Times

_READ, _RESTART, _INTERRUPT, _SKIP = range(4)


@dataclass(frozen=True)
class Account:
    pieces: Pieces
    settled_until: int  # no later reading can change what came before this
    vouched_until: int  # nor this, if a file was right that it is complete
    resume_at: int  # the index of a reading from which the open steps can be made again, or -1
    track: Track | None = None  # a counter's state after that reading
    findings: list[Finding] = field(default_factory=list)


def held_account(readings: Readings, cadence: Cadence, rules: Rules, until: int, vouched: int) -> Account:
    resume_at = _last_before_step(readings["time"], until, rules)
    return Account(held_values(readings, cadence, rules, until), until, max(until, vouched), resume_at)


def energy_account(readings: Readings, cadence: Cadence, rules: Rules, until: int, vouched: int) -> Account:
    times, offline = readings["time"], np.isnan(readings["value"])
    pieces = interval_amounts(readings, cadence, rules, until)
    timely = np.flatnonzero(readings["flags"] & Flag.QUEUED == 0)
    if not len(timely) or (len(readings) == 1 and not cadence.recent(0) and not rules.on_change):
        # How far back the first amount reaches is not known yet.
        start = int(pieces["start"][0])
        return Account(pieces, start, vouched if vouched > times[-1] else start, -1)
    last = int(timely[-1])
    if rules.on_change and offline[last]:  # what it used meanwhile may be waiting at the broker
        until = vouched = int(times[last])
    elif last < len(readings) - 1:  # more of the backlog may follow
        until = vouched = int(times[last + 1] - 1 if rules.on_change else times[last])
    resume_at = int(timely[timely <= _last_before_step(times, until, rules)].max(initial=-1))
    return Account(pieces, until, max(until, vouched), resume_at)


def counter_account(
    readings: Readings, cadence: Cadence, rules: Rules, track: Track | None, until: int, is_complete: bool
) -> Account:
    times, sign = readings["time"], -1.0 if rules.counts_down else 1.0
    counts = sign * readings["value"]
    queued = readings["flags"] & Flag.QUEUED != 0
    is_count = readings["span"] == 0
    believable = np.isfinite(counts) & is_count & ~queued
    start = 0
    if track is None:
        if not believable.any():
            last = int(times[-1])
            return Account(np.empty(0, PIECE), last, last, _last_before_step(times, last, rules))
        start = int(believable.argmax())
        time, count = int(times[start]), float(counts[start])
        track = Track(count, time, count, time, time)
    treatments = np.select(
        [
            believable & (readings["flags"] & Flag.RESTART != 0),
            believable,
            queued | (is_count & rules.on_change),
        ],
        [_RESTART, _READ, _INTERRUPT],
        _SKIP,
    )

    def feed(reader: CounterReader, after: int, through: int) -> None:
        rows = slice(after + 1, through + 1)
        samples = zip(times[rows].tolist(), counts[rows].tolist(), cadence.usual[rows].tolist(), strict=True)
        for sample, treatment in zip(samples, treatments[rows].tolist(), strict=True):
            if treatment == _READ:
                reader.read(sample)
            elif treatment == _RESTART:
                reader.start_afresh(sample)
            elif treatment == _INTERRUPT:
                reader.ledger.interrupt(sample[0])

    reader = CounterReader(deepcopy(track), rules)
    ledger = reader.ledger
    resume_at = max(start, _last_before_step(times, until - rules.grid.step, rules))
    feed(reader, start, resume_at)
    kept = deepcopy(ledger.track)
    feed(reader, resume_at, len(readings) - 1)

    settled = ledger.track.booked_until
    if rules.on_change and not ledger.track.interrupted:
        ledger.pieces.append((settled, until, 0.0, False))
        settled = until
    elif is_complete:
        reader.finish()
    if kept.booked_until > rules.grid.floor(settled):  # a long doubt has kept an earlier step open
        resume_at, kept = max(start, _last_before_step(times, settled, rules)), deepcopy(track)
        feed(CounterReader(kept, rules), start, resume_at)
    if kept.booked_until > rules.grid.floor(settled):  # the very first step is still open
        resume_at = -1

    pieces = np.array(ledger.pieces, PIECE)
    pieces["value"] *= sign
    findings = [f._replace(before=sign * f.before, value=sign * f.value) for f in ledger.findings]
    vouched = max(settled, ledger.track.booked_until)
    return Account(pieces, settled, vouched, resume_at, kept, findings)


def _last_before_step(times: Times, time: int, rules: Rules) -> int:
    """The index of the last reading at or before the start of the step that `time` is in."""
    return int(np.searchsorted(times, rules.grid.floor(time), "right")) - 1
