"""Keep the state folder within its limits, make room when the disk is full, and look for damage."""

import shutil
import time
from collections.abc import Callable
from math import inf
from threading import Event

import structlog

from loadvane import clock
from loadvane.clock import DAY, iso, millis
from loadvane.config.settings import Settings
from loadvane.health import Health
from loadvane.pipeline.state import SiteState
from loadvane.store import retention
from loadvane.store.database import Database, open_database, transaction
from loadvane.store.faults import empty_log, prove_writable
from loadvane.store.folder import RESERVE, keep_private
from loadvane.store.integrity import require_sound
from loadvane.store.problems import Problem, report_problems
from loadvane.store.retention import Old

MB = 1_000_000
LOW_ROOM = 200 * MB
LEAST_ROOM = 16 * MB
# Given up when the disk is full, because even deleting rows, and recording the alarm, take some space.
RESERVE_BYTES = 8 * MB
LOOK_EVERY_SECONDS = 30
AGE_EVERY_SECONDS = 24 * 3600
# Not at once, as the backlog comes first; but soon, as a start may follow a power cut.
FIRST_CHECK_SECONDS, CHECK_EVERY_SECONDS = 3600, 7 * 24 * 3600
LOSS_TOLD_FOR_SECONDS = 7 * 24 * 3600
_SLICES = 50
_NAMES = {
    Old.SENT_READINGS: "readings that InfluxDB has",
    Old.READINGS: "readings",
    Old.FORECASTS: "forecasts",
    Old.STEPS: "steps and alarms",
}

log = structlog.get_logger()


class Housekeeper:
    name = "storage"

    def __init__(self, settings: Settings) -> None:
        self._settings, self._reserve = settings, settings.state_dir / RESERVE
        self._shortage: str | None = None
        self._loss, self._lost_at, self._aged_at = "", -inf, -inf
        self._figures: dict[str, float] = {}
        self._check_at = time.monotonic() + FIRST_CHECK_SECONDS

    def health(self) -> Health:
        loss = self._loss if time.monotonic() - self._lost_at < LOSS_TOLD_FOR_SECONDS else None
        return Health(" ".join(filter(None, [self._shortage, loss])) or None, dict(self._figures))

    def run(self, stop: Event) -> None:
        with open_database(self._settings.state_dir) as db:
            while not stop.is_set():
                self.tidy(db, stop)
                if time.monotonic() >= self._check_at:
                    self._check_at = time.monotonic() + CHECK_EVERY_SECONDS
                    require_sound(db, SiteState.decode, stop)
                stop.wait(LOOK_EVERY_SECONDS)

    def tidy(self, db: Database, stop: Event) -> None:
        if time.monotonic() - self._aged_at >= AGE_EVERY_SECONDS:
            self._aged_at = time.monotonic()
            retention.drop_finished_actions(db)
            self._drop_by_age(db, stop)
        limit = self._settings.retention.max_size_mb * MB
        if retention.bytes_used(db) > limit and not self._is_rolling_up(db):
            cause = f"the database reached retention.max_size_mb, {limit // MB:,}"
            self._shed(db, list(Old), lambda: retention.bytes_used(db) <= 0.95 * limit, cause, stop)
        self._make_room(db, stop)
        room, used, folder = self._room(db), retention.bytes_used(db), self._settings.state_dir
        self._figures = {"database_bytes": used, "room_bytes": room}
        if room < LOW_ROOM:
            self._shortage = f"The disk that holds {folder} has only {room // MB} MB left. Free some space."
        elif used > limit and not stop.is_set():
            self._shortage = "The database is over retention.max_size_mb, and nothing more may go. Raise it."
        else:
            self._shortage = None
        if not self._reserve.exists() and shutil.disk_usage(folder).free > RESERVE_BYTES + LEAST_ROOM:
            self._reserve.write_bytes(bytes(RESERVE_BYTES))
            keep_private(self._reserve)

    def recover(self) -> None:
        """After a write has failed. Raises if there is still no room."""
        self._reserve.unlink(missing_ok=True)
        with open_database(self._settings.state_dir) as db:
            self._make_room(db, Event())
            prove_writable(db)

    def _is_rolling_up(self, db: Database) -> bool:
        """Those readings cannot go yet, and nothing more valuable should go in their place."""
        sites = self._settings.sites
        return any(s in sites and sites[s].point(name) for s, name in retention.points_being_rolled_up(db))

    def _room(self, db: Database) -> int:
        return shutil.disk_usage(self._settings.state_dir).free + retention.bytes_free(db)

    def _make_room(self, db: Database, stop: Event) -> None:
        """Something else may be filling the disk, so this never goes further than readings."""
        kinds = [Old.SENT_READINGS, Old.READINGS]
        self._shed(db, kinds, lambda: self._room(db) >= LEAST_ROOM, "the disk was full", stop)

    def _drop_by_age(self, db: Database, stop: Event) -> None:
        if (age := self._settings.retention.readings) is not None:
            what = Old.SENT_READINGS if self._settings.influxdb else Old.READINGS
            for point, times in retention.droppable(db, what, millis(age)).items():
                _drop_all(db, what, point, times.stop, stop)

    def _shed(
        self, db: Database, kinds: list[Old], is_enough: Callable[[], bool], cause: str, stop: Event
    ) -> None:
        """A kind at a time, and of each the oldest first, whichever points it belongs to."""
        for what in kinds:
            if is_enough() or not (droppable := retention.droppable(db, what)):
                continue
            until, end = min(t.start for t in droppable.values()), max(t.stop for t in droppable.values())
            width, dropped = max((end - until) // _SLICES, DAY), 0
            while until < end and not (is_enough() or stop.is_set()):
                until = min(until + width, end)
                dropped += sum(
                    _drop_all(db, what, p, until, stop) for p, t in droppable.items() if t.start < until
                )
            if dropped:
                self._report(db, what, dropped, until, cause)

    def _report(self, db: Database, what: Old, count: int, until: int, cause: str) -> None:
        detail = f"from before {iso(until)}, because {cause}"
        log.warning(f"dropped old {_NAMES[what]}", count=count, detail=detail)
        with transaction(db):
            report_problems(db, [Problem("storage", f"{_NAMES[what]} dropped", count, clock.now(), detail)])
        if what is not Old.SENT_READINGS:
            unsent = " InfluxDB had not got them." if what is Old.READINGS and self._settings.influxdb else ""
            stay = "" if what is Old.STEPS else " Steps and alarms are kept."
            advice = "Make more room, or set retention.readings to keep less."
            self._loss = f"Old {_NAMES[what]} were dropped, {detail}.{unsent}{stay} {advice}"
            self._lost_at = time.monotonic()


def _drop_all(db: Database, what: Old, point: int, until: int, stop: Event) -> int:
    total = 0
    while not stop.is_set() and (dropped := retention.drop(db, what, point, until)):
        total += dropped
        empty_log(db)  # on a full disk, the log cannot grow
    return total
