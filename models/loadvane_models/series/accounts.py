"""Turn a run of readings into pieces, and say how far those are final."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from loadvane_models.series.cadence import Cadence
from loadvane_models.series.counter import CounterReader
from loadvane_models.series.flags import Flag
from loadvane_models.series.intervals import held_values, interval_amounts
from loadvane_models.series.ledger import Track
from loadvane_models.series.pieces import PIECE, Pieces, concentrate
from loadvane_models.series.rules import Finding, Method, Readings, Rules, Times


@dataclass(frozen=True)
class Account:
    pieces: Pieces
    settled_until: int  # no later reading can change what came before this
    vouched_until: int  # nor this, if a file was right that it is complete
    resume_at: int  # the index of a reading from which the open steps can be made again, or -1
    track: Track | None  # a counter's state after that reading
    findings: list[Finding]


def interval_account(readings: Readings, cadence: Cadence, rules: Rules, until: int, vouched: int) -> Account:
    times = readings["time"]
    resumable = np.arange(len(readings))
    if rules.method is Method.SUM:
        pieces = interval_amounts(readings, cadence, rules, until)
        resumable = np.flatnonzero(readings["flags"] & Flag.QUEUED == 0)
        if not len(resumable) or (len(readings) == 1 and not cadence.recent(0) and not rules.on_change):
            # How far back the first amount reaches is not known yet.
            until = int(pieces["start"].min(initial=times[0]))
            vouched, resumable = (until if vouched == times[-1] else vouched), resumable[:0]
        elif resumable[-1] < len(readings) - 1:  # more of the backlog may follow
            until = vouched = int(times[resumable[-1]])
    else:
        pieces = held_values(readings, cadence, rules, until)
    resume_at = int(resumable[times[resumable] <= rules.grid.floor(until)].max(initial=-1))
    return Account(pieces, until, max(until, vouched), resume_at, None, [])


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
            return Account(np.empty(0, PIECE), last, last, _last_before_step(times, last, rules), None, [])
        start = int(believable.argmax())
        time, count = int(times[start]), float(counts[start])
        track = Track(count, time, count, time, time)
    interrupts = queued | (~believable & is_count & rules.on_change)

    def feed(reader: CounterReader, after: int, through: int) -> None:
        rows = slice(after + 1, through + 1)
        samples = zip(times[rows].tolist(), counts[rows].tolist(), cadence.usual[rows].tolist(), strict=True)
        for sample, believe, interrupt in zip(
            samples, believable[rows].tolist(), interrupts[rows].tolist(), strict=True
        ):
            if believe:
                reader.read(sample)
            elif interrupt:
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
    pieces = pieces[pieces["end"] > pieces["start"]]
    pieces["value"] *= sign
    findings = [f._replace(before=sign * f.before, value=sign * f.value) for f in ledger.findings]
    vouched = max(settled, ledger.track.booked_until)
    return Account(
        concentrate(pieces) if rules.on_change else pieces, settled, vouched, resume_at, kept, findings
    )


def _last_before_step(times: Times, time: int, rules: Rules) -> int:
    """The index of the last reading at or before the start of the step that `time` is in."""
    return int(np.searchsorted(times, rules.grid.floor(time), "right")) - 1
