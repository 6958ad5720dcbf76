"""Book a counter's believed readings as gains over stretches of time."""

import math
from dataclasses import dataclass, field

from loadvane_models.series.cadence import LATE
from loadvane_models.series.rules import Finding, Oddity, Rules

Sample = tuple[int, float, int]  # time, count, and the usual interval between readings

_HOUR = 3_600_000
# The longest that steps are kept open for a counter that stands still, or reads zero, out of character.
PATIENCE = 8 * _HOUR
_PEAK_HALF_LIFE = 30 * 24 * _HOUR
_IDLE_MEMORY = 8 * 24 * _HOUR  # covers a weekly shutdown
_FALLS_OF_A_NET_METER = 4
_ROUNDING = 1e-9


@dataclass(slots=True)
class Track:
    """All that is remembered of a counter. Rates are per millisecond."""

    level: float  # gains are booked up to this count, which a step back does not lower
    booked_until: int
    last: float  # the last believed reading
    last_at: int
    moved_at: int
    peak: float = 0.0  # the highest rate of late; 0 until it has moved
    peak_at: int = 0
    pace: float = 0.0  # the rate of its last few moves
    idled_at: int | None = None  # when it last stood still for over a step, and not because it was frozen
    falls: int = 0  # in a row
    is_net: bool = False
    interrupted: bool = False  # by an outage, since `booked_until`
    former: tuple[int, float] | None = None  # the time and count that it last broke away from...
    booked_since_former: float = 0.0  # ...and what it has gained since
    doubts: list[Sample] = field(default_factory=list)  # readings that wait for a verdict


class Ledger:
    def __init__(self, track: Track, rules: Rules) -> None:
        self.track = track
        self.pieces: list[tuple[int, int, float, bool]] = []
        self.findings: list[Finding] = []
        self.now = track.last_at  # the time of the newest reading, believed or not
        self._step = rules.grid.step
        self._on_change = rules.on_change

    @property
    def is_restless(self) -> bool:
        """Whether it always moves, so that standing still suggests a frozen reading."""
        track = self.track
        never_idles = track.idled_at is None or track.moved_at - track.idled_at > _IDLE_MEMORY
        return never_idles and track.peak > 0 and not self._on_change

    def note(self, oddity: Oddity, sample: Sample) -> None:
        self.findings.append(Finding(sample[0], oddity, self.track.last, sample[1]))

    def move(self, sample: Sample, gain: float, estimated: bool = False) -> None:
        track = self.track
        time, count, usual = sample
        interval = time - track.last_at
        if interval < usual:  # readings that arrive in a bunch say nothing about the rate
            interval = usual
        if track.last_at > track.moved_at and self._end_standstill(sample, gain, interval):
            estimated = True
        elif not estimated or not track.peak:
            rate = abs(gain) / interval
            track.pace += (rate - track.pace) / 4 if track.pace else rate
            if rate > track.peak or time - track.peak_at > _PEAK_HALF_LIFE:
                track.peak, track.peak_at = max(rate, track.peak / 2), time
        self._book(time, gain, usual, estimated)
        track.booked_since_former += gain
        track.level = track.last = count
        track.last_at = track.moved_at = time
        track.falls = 0

    def stand(self, sample: Sample) -> None:
        """Take a reading that is no higher than the level."""
        track = self.track
        time, count, usual = sample
        if count > track.last:
            track.falls = 0
        elif track.last - count > _ROUNDING * abs(count):
            track.falls += 1
            if track.falls == _FALLS_OF_A_NET_METER:
                self.note(Oddity.RUNS_BACKWARDS, sample)
                track.is_net = True
                self.move(sample, count - track.level, estimated=True)
                return
            if track.last == track.level:
                self.note(Oddity.STEP_BACK, sample)
        if not self.is_restless or time - track.moved_at > PATIENCE:
            self.release()
            self._book(time, 0.0, usual, False)
        track.last, track.last_at = count, time

    def restart(self, sample: Sample, gain: float | None, estimated: bool = False) -> None:
        """Go on from another count. An unknown gain leaves a gap."""
        track = self.track
        time, count, usual = sample
        self.release()
        if gain is not None or self._on_change:
            self._book(time, gain or 0.0, usual, estimated)
        else:
            track.booked_until = time
        track.former, track.booked_since_former = (track.last_at, track.level), gain or 0.0
        track.level = track.last = count
        track.last_at = track.moved_at = time
        track.falls = 0

    def interrupt(self, time: int) -> None:
        """Whatever it gains by the next reading, nobody knows when."""
        track = self.track
        if self._on_change and not track.interrupted:
            self.now = time
            self._book(time, 0.0, 0, False)
        track.interrupted = True

    def release(self) -> None:
        """Book a standstill that was kept open as a true zero."""
        track = self.track
        if track.last_at > track.booked_until:
            self.pieces.append((track.booked_until, track.last_at, 0.0, False))
            track.booked_until = track.last_at

    def _end_standstill(self, sample: Sample, gain: float, interval: int) -> bool:
        """Say whether the counter was frozen, and this gain is that of the whole standstill."""
        track = self.track
        time, _, usual = sample
        still_for = time - track.moved_at
        if still_for > max(LATE * usual, self._step):
            # Between one interval's worth, if the load was off, and the whole standstill's worth.
            if self.is_restless and gain > track.pace * max(math.sqrt(interval * still_for), LATE * interval):
                if track.last == track.level:  # or else it was already reported, as a step back
                    self.note(Oddity.CATCH_UP, sample)
                return True
            track.idled_at = time
        self.release()
        return False

    def _book(self, time: int, gain: float, usual: int, estimated: bool) -> None:
        track = self.track
        start = track.booked_until
        if self._on_change:
            # The clock may have closed the steps before this instant, even that of a doubtful reading.
            time = self.now
            if not track.interrupted:
                self.pieces.append((start, time - 1, 0.0, False))
                start = time - 1
        elif time - start > self._step and time - start > LATE * usual:
            estimated = True
        self.pieces.append((start, time, gain, estimated or track.interrupted))
        track.booked_until, track.interrupted = time, False
