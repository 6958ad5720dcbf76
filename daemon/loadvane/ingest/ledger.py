"""Give samples their times and flags, and commit them."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from loadvane.clock import MINUTE
from loadvane.config.point import PointKind
from loadvane.ingest.feed import Sample, Target
from loadvane.ingest.times import MAX_AHEAD
from loadvane.store.database import Database
from loadvane.store.latest import last_reading
from loadvane.store.points import point_id
from loadvane.store.readings import Row, add_readings
from loadvane_models.series.flags import Flag

_ENDS_INTERVAL, _QUEUED = int(Flag.ENDS_INTERVAL), int(Flag.QUEUED)


class Delivery(Enum):
    LIVE = auto()
    QUEUED = auto()  # it waited while loadvane was away
    RETAINED = auto()  # it may be any age


@dataclass(slots=True)
class _Account:
    id: int
    timed_flags: int
    untimed_flags: int
    last_time: int
    is_in_gap: bool
    outage: int | None = None  # the start of the last one that it was given a gap for

    def claim(self, time: int, now: int) -> int:
        """A millisecond of its own, at or after `time`, for a sample that has no time."""
        if self.last_time > now + MAX_AHEAD:  # the clock has been set back
            self.last_time = 0
        return max(time, self.last_time + 1)


class Ledger:
    def __init__(self, db: Database) -> None:
        self.unwritten = 0
        self.listened_until = 0  # what is not live was sent after this, or was heard then
        self._db = db
        self._heard: list[Row] = []
        self._unheard: list[Row] = []  # neither a retained reading nor a gap shows that a meter is alive
        self._strangers: list[tuple[Sample, int, Delivery]] = []  # opening an account may need a write
        self._accounts: dict[Target, _Account] = {}

    def add(self, samples: list[Sample], arrival: int, delivery: Delivery) -> None:
        if delivery is Delivery.RETAINED:  # without a time, a number's age is unknown
            samples = [sample for sample in samples if sample[1] is not None or sample[2] is None]
        self.unwritten += len(samples)
        self._enter(samples, arrival, delivery)

    def write(self, now: int) -> int:
        """Store what has been added, and count the readings that were news."""
        for sample, arrival, delivery in self._strangers:
            if sample[0] not in self._accounts:
                self._open_account(sample[0], arrival)
            self._enter([sample], arrival, delivery)
        heard, unheard = self._heard, self._unheard
        self._heard, self._unheard, self._strangers, self.unwritten = [], [], [], 0
        return add_readings(self._db, unheard) + add_readings(self._db, heard, now)

    def end_held_values(self, points: Iterable[int], now: int) -> None:
        """After an outage. These report on change, and may have done so unheard, unless a backlog came."""
        for point in points:
            time, value, _ = last_reading(self._db, point, now - MINUTE) or (0, None, 0)
            if value is not None and time <= self.listened_until:
                add_readings(self._db, [(point, self.listened_until + 1, None, None, Flag.UNHEARD)])

    def _enter(self, samples: list[Sample], arrival: int, delivery: Delivery) -> None:
        rows = self._unheard if delivery is Delivery.RETAINED else self._heard
        for sample in samples:
            target, time, value = sample
            if (account := self._accounts.get(target)) is None:
                self._strangers.append((sample, arrival, delivery))
                continue
            if value is None:
                self._unheard += self._gap(account, time, arrival, is_live=delivery is Delivery.LIVE)
                continue
            flags = account.timed_flags
            if time is None:
                flags = account.untimed_flags
                if delivery is Delivery.QUEUED:
                    flags |= _QUEUED
                    if target.point.on_change and account.outage != self.listened_until:
                        # It changed at some time in the outage, so its old value must not hold throughout.
                        account.outage = self.listened_until
                        self._unheard += self._gap(account, None, arrival, is_live=False)
                time = account.claim(arrival, arrival)
            if time >= account.last_time:
                account.last_time, account.is_in_gap = time, False
            rows.append((account.id, time, value, 0, flags))  # sqlite3 is slow to bind None

    def _gap(self, account: _Account, time: int | None, arrival: int, *, is_live: bool) -> list[Row]:
        if account.is_in_gap and time in (None, account.last_time - 1):
            return []
        if time is None:
            time = account.claim(arrival if is_live else self.listened_until, arrival)
        elif time == account.last_time and not account.is_in_gap:
            time += 1  # a gateway repeats its last good reading, marked stale; that one stands
        if time >= account.last_time:
            account.last_time, account.is_in_gap = time, True
        return [(account.id, time, None, None, account.timed_flags)]

    def _open_account(self, target: Target, now: int) -> None:
        point = target.point
        stored_id = point_id(self._db, target.site, target.name)
        timed, untimed = point.stamp == "end", point.kind is PointKind.ENERGY and point.stamp != "start"
        time, value, flags = last_reading(self._db, stored_id, now + MAX_AHEAD) or (0, None, 0)
        is_in_gap = value is None and not flags & Flag.UNHEARD
        account = _Account(stored_id, timed * _ENDS_INTERVAL, untimed * _ENDS_INTERVAL, time, is_in_gap)
        self._accounts[target] = account
