"""Give samples their times and flags, and commit them."""

from dataclasses import dataclass
from enum import Enum, auto

from loadvane.config.point import PointKind
from loadvane.ingest.feed import Sample, Target
from loadvane.ingest.times import MAX_AHEAD
from loadvane.store.database import Database
from loadvane.store.intake import last_reading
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


class Ledger:
    def __init__(self, db: Database) -> None:
        self.rows: list[Row] = []
        self.listened_until = 0  # what is not live was sent after this, or was heard then
        self._retained_rows: list[Row] = []
        self._db = db
        self._accounts: dict[Target, _Account] = {}

    def add(self, samples: list[Sample], now: int, delivery: Delivery) -> None:
        rows = self._retained_rows if delivery is Delivery.RETAINED else self.rows
        for target, time, value in samples:
            if time is None and value is not None and delivery is Delivery.RETAINED:
                continue
            account = self._accounts.get(target) or self._open_account(target, now)
            flags = account.timed_flags
            if time is None:
                if value is None and account.is_in_gap:
                    continue
                time = now if value is not None or delivery is Delivery.LIVE else self.listened_until
                flags = account.untimed_flags
                if value is not None and delivery is Delivery.QUEUED:
                    flags |= _QUEUED
                    if target.point.on_change and account.outage != self.listened_until:
                        # It changed at some time in the outage, so its old value must not hold throughout.
                        account.outage = self.listened_until
                        self.add([(target, None, None)], now, delivery)
                # Each needs a millisecond of its own, unless the clock has been set back.
                if time <= account.last_time <= now + MAX_AHEAD:
                    time = account.last_time + 1
            elif value is None and time == account.last_time and not account.is_in_gap:
                time += 1  # a gateway repeats its last good reading, marked stale; that one stands
            elif value is None and time == account.last_time - 1 and account.is_in_gap:
                continue
            if time >= account.last_time or account.last_time > now + MAX_AHEAD:
                account.last_time, account.is_in_gap = time, value is None
            rows.append((account.id, time, value, None, flags))

    @property
    def is_empty(self) -> bool:
        return not (self.rows or self._retained_rows)

    def write(self, now: int) -> int:
        """Store what has been added, and count the readings that were news."""
        heard = [row for row in self.rows if row[2] is not None]
        # Neither a retained reading nor a gap shows that a meter is alive.
        unheard = self._retained_rows + [row for row in self.rows if row[2] is None]
        self.rows, self._retained_rows = [], []
        return add_readings(self._db, unheard) + add_readings(self._db, heard, now)

    def _open_account(self, target: Target, now: int) -> _Account:
        point = target.point
        stored_id = point_id(self._db, target.site, target.name)
        timed, untimed = point.stamp == "end", point.kind is PointKind.ENERGY and point.stamp != "start"
        time, value = last_reading(self._db, stored_id, now + MAX_AHEAD) or (0, None)
        account = _Account(stored_id, timed * _ENDS_INTERVAL, untimed * _ENDS_INTERVAL, time, value is None)
        self._accounts[target] = account
        return account
