"""Drain the spool into InfluxDB."""

from collections import Counter, deque
from contextlib import suppress
from math import inf
from threading import Event
from time import monotonic

import structlog

from loadvane import clock
from loadvane.config.settings import Settings
from loadvane.errors import SettingsError
from loadvane.health import Health
from loadvane.influx.client import InfluxClient, InfluxError
from loadvane.influx.delivery import Refusal, deliver
from loadvane.influx.measurements import Line, read_page
from loadvane.store import spool
from loadvane.store.database import Database, defer_syncs, open_database, snapshot, transaction
from loadvane.store.problems import Problem, report_problems

FULL_BATCH = 5000
FIRST_BATCH = 100  # after a failure, so that retries are cheap and a slow link gets through
POLL_SECONDS = 0.2
# A range costs as much as ten lines, so with thousands of points they are left to grow between rounds.
RANGES_A_SECOND, LONGEST_REST_SECONDS = 2000, 4
ROUND_SECONDS = 1.0  # after which a backlog makes way for new readings
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 1.0, 30.0
LONGEST_RETRY_AFTER_SECONDS = 3600
LOG_EVERY_SECONDS = 600.0
# One refusal is only tallied. They are a problem when they keep coming for this long.
REFUSING_SECONDS, REFUSALS_OVER_SECONDS = 1800, 2 * 3600

log = structlog.get_logger()


class Forwarder:
    name = "influxdb"

    def __init__(self, settings: Settings) -> None:
        if settings.influxdb is None:
            raise SettingsError("There is no [influxdb] section to forward to.")
        self._state_dir = settings.state_dir
        self._database = settings.influxdb.database
        self._client = InfluxClient(settings.influxdb)
        self._batch, self._next_claim = FULL_BATCH, -inf
        self._problem: str | None = None
        self._figures = {"lines_written": 0, "lines_refused": 0, "failed_writes": 0, "ranges_waiting": 0}
        self._logged_at: dict[str, float] = {}
        self._first_refused_at = self._last_refused_at = -inf
        self._refusal = ""

    def health(self) -> Health:
        is_refusing = monotonic() - self._last_refused_at < REFUSALS_OVER_SECONDS and (
            self._last_refused_at - self._first_refused_at >= REFUSING_SECONDS
        )
        return Health(self._problem or (self._refusal if is_refusing else None), dict(self._figures))

    def run(self, stop: Event) -> None:
        pause = FIRST_PAUSE_SECONDS
        with self._client, open_database(self._state_dir) as db, suppress(InterruptedError):
            defer_syncs(db)  # at worst something is sent twice, which does no harm
            while not stop.is_set():
                try:
                    wait = POLL_SECONDS if self.forward(db, stop) else 0
                    pause = FIRST_PAUSE_SECONDS
                except InfluxError as error:
                    wait = max(pause, min(error.retry_after, LONGEST_RETRY_AFTER_SECONDS))
                    pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
                    self._note_failure(error)
                self._figures["ranges_waiting"] = spool.waiting_ranges(db)
                stop.wait(wait)

    def forward(self, db: Database, stop: Event) -> bool:
        """Send what is waiting for one round, and say whether that was all."""
        if monotonic() >= self._next_claim:
            self._next_claim = min(spool.claim(db) // RANGES_A_SECOND, LONGEST_REST_SECONDS) + monotonic()
        until = monotonic() + ROUND_SECONDS
        while ranges := deque(spool.claimed_ranges(db, self._batch)):
            while ranges:
                if stop.is_set() or monotonic() > until:
                    return False
                self._send_batch(db, ranges, stop)
        return True

    def _send_batch(self, db: Database, ranges: deque[spool.Unsent], stop: Event) -> None:
        """Take a page from each of as many ranges as fill a batch."""
        lines: list[Line] = []
        progress = []
        with snapshot(db):
            while ranges and len(lines) < self._batch and not stop.is_set():
                unsent = ranges.popleft()
                page = read_page(db, unsent, self._batch - len(lines))
                lines += page.lines
                progress.append((unsent, page.rest))
        refusals = self._deliver(lines, stop)
        with transaction(db):
            spool.mark_sent(db, progress)
            self._set_aside(db, refusals)
        self._figures["lines_written"] += len(lines) - len(refusals)
        self._batch = min(2 * self._batch, FULL_BATCH)
        if self._problem and lines:
            self._problem = None
            self._log_seldom("InfluxDB takes writes again", is_warning=False)

    def _deliver(self, lines: list[Line], stop: Event) -> list[Refusal]:
        try:
            return deliver(self._client, lines, stop)
        except InfluxError as error:
            if not error.lacks_database:
                raise
            try:
                self._client.create_database()
            except InfluxError:
                raise error from None
        self._log_seldom("Created the InfluxDB database", is_warning=False, database=self._database)
        return deliver(self._client, lines, stop)

    def _set_aside(self, db: Database, refusals: list[Refusal]) -> None:
        if not refusals:
            return
        spool.set_aside(
            db, ((r.line.source.measurement, r.line.source.point, r.line.position) for r in refusals)
        )
        counts = Counter(refusal.line.source for refusal in refusals)
        examples = {refusal.line.source: refusal for refusal in refusals}
        problems = [
            Problem(
                subject=f"{source.site}/{source.name}" if source.name else source.measurement,
                reason="refused by InfluxDB",
                times=counts[source],
                last=clock.now(),
                detail=f"{source.measurement} at {clock.iso(line.time)}: {reason[:300]}",
            )
            for source, (line, reason) in examples.items()
        ]
        report_problems(db, problems)
        example = f"{problems[0].subject}, {problems[0].detail}"
        self._refusal = (
            f"InfluxDB keeps refusing points, such as {example}. Mend that, and run `loadvane resend`."
        )
        if monotonic() - self._last_refused_at >= REFUSALS_OVER_SECONDS:
            self._first_refused_at = monotonic()
        self._last_refused_at = monotonic()
        self._figures["lines_refused"] += len(refusals)
        self._log_seldom(
            "InfluxDB refused some points; `loadvane resend` tries them again",
            so_far=self._figures["lines_refused"],
            example=example,
        )

    def _note_failure(self, error: InfluxError) -> None:
        self._problem = str(error)
        self._batch = FIRST_BATCH
        self._figures["failed_writes"] += 1
        self._log_seldom("Cannot write to InfluxDB; everything is kept for later", reason=self._problem)

    def _log_seldom(self, event: str, *, is_warning: bool = True, **details: object) -> None:
        if monotonic() - self._logged_at.get(event, -inf) >= LOG_EVERY_SECONDS:
            self._logged_at[event] = monotonic()
            (log.warning if is_warning else log.info)(event, **details)
