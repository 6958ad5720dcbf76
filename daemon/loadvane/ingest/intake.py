"""The daemon's part that listens to the broker. A message is acknowledged only once it is committed."""

import time
from collections.abc import Callable
from threading import Event

import structlog
from paho.mqtt.client import MQTTv5

from loadvane.broker import KEEPALIVE_SECONDS, MAX_RETRY_SECONDS, make_client
from loadvane.clock import MINUTE, SECOND, JumpWatch, now
from loadvane.config.settings import Settings
from loadvane.health import Health
from loadvane.ingest.decoder import Decoder
from loadvane.ingest.formats.sparkplug import rebirth_request
from loadvane.ingest.inbox import Inbox
from loadvane.ingest.link import BrokerError, Link
from loadvane.ingest.pace import LARGEST_BATCH, Pace
from loadvane.store.database import Database, installation_id, open_database, transaction
from loadvane.store.intake import replace_subscriptions, subscriptions
from loadvane.store.problems import Problem, report_problems

_IDLE_SECONDS = 0.5
_NEWS_HELD_SECONDS = 15
_STALLED_SECONDS = 90
_RESUBSCRIBE_SECONDS = 60
_EARLY_IN_A_ROW = 20
_REBIRTH_EVERY = 5 * MINUTE
log = structlog.get_logger()


class Intake:
    name = "mqtt"

    def __init__(self, settings: Settings, on_readings: Callable[[], None]) -> None:
        # Wrong settings should stop the daemon at its start, and not later on this part's thread.
        self._filters = Decoder(settings, lambda *_: None).filters
        make_client(settings.mqtt, "", persistent=False)
        self.subscribed_since: int | None = None  # None until the backlog is read, and whenever it is deaf
        self._settings, self._on_readings = settings, on_readings
        self._problem: str | None = "Not yet connected to the broker."
        self._figures = {"messages": 0, "readings": 0, "bad_messages": 0, "connections": 0}
        self._last_turn = time.monotonic()
        self._news_since: float | None = None  # of readings that `on_readings` has not been called for
        self._rebirths_asked: dict[str, int] = {}
        self._wanted, self._jumps, self._is_all_early = settings, JumpWatch(), False

    def adopt(self, settings: Settings, on_readings: Callable[[], None]) -> None:
        """Go on with settings that are known to be sound. The connection stays, unless [mqtt] has changed."""
        self._wanted, self._on_readings = settings, on_readings

    def health(self) -> Health:
        if self._filters and time.monotonic() - self._last_turn > _STALLED_SECONDS:
            return Health("The intake has stalled.", dict(self._figures), is_stalled=True)
        early = "Every reading that states its time is dated in the future. Check this computer's clock."
        return Health(self._problem or (early if self._is_all_early else None), dict(self._figures))

    def run(self, stop: Event) -> None:
        try:
            with open_database(self._settings.state_dir) as db:
                while not stop.is_set():
                    self._take_settings()
                    if self._filters:
                        self._stay_connected(db, stop)
                    else:
                        self._problem, self.subscribed_since = None, self.subscribed_since or now()
                        stop.wait(_IDLE_SECONDS)
        finally:
            self._problem, self.subscribed_since = "The intake has stopped.", None

    def _take_settings(self) -> None:
        self._last_turn = time.monotonic()
        if (wanted := self._wanted) is not self._settings:
            self._settings, self._filters = wanted, Decoder(wanted, lambda *_: None).filters

    def _stay_connected(self, db: Database, stop: Event) -> None:
        """Returns when new settings need a new connection."""
        first, mqtt, self.subscribed_since = self._settings, self._settings.mqtt, None
        inbox = Inbox(self._settings, db)
        # 23 characters is all that a broker has to accept.
        link = Link(mqtt, mqtt.client_id or f"loadvane-{installation_id(db)}", inbox.receive, persistent=True)
        link.client.manual_ack_set(True)
        delay = 0.0
        try:
            while not stop.wait(delay) and self._wanted is first:
                try:
                    link.open(stop)
                    self._figures["connections"] += 1
                    if not link.has_session and subscriptions(db):
                        _report_lost_session(db)
                    inbox.expect_redelivery()
                    inbox.decoder.sparkplug.doubt_births()
                    self._subscribe(db, link, inbox, stop, has_backlog=link.has_session)
                    self._listen(link, inbox, stop)
                    while not stop.is_set() and self._wanted.mqtt == mqtt:
                        self._take_settings()
                        inbox = Inbox(self._settings, db)
                        link.on_message = inbox.receive
                        self._subscribe(db, link, inbox, stop, has_backlog=False)
                        self._listen(link, inbox, stop)
                    break
                except BrokerError as error:
                    if str(error) != self._problem and not stop.is_set():
                        log.warning("not listening; will keep trying", problem=str(error))
                    was_steady = now() - (self.subscribed_since or now()) > MAX_RETRY_SECONDS * SECOND
                    delay = 0.5 if was_steady else min(max(2 * delay, 0.5), MAX_RETRY_SECONDS)
                    self._problem, self.subscribed_since = str(error), None
                    inbox.unacknowledged.clear()  # packet ids mean nothing to another session
                    self._settle(link, inbox)
        finally:
            link.close()
        inbox.tally.sum_up(is_final=True)

    def _subscribe(self, db: Database, link: Link, inbox: Inbox, stop: Event, *, has_backlog: bool) -> None:
        earlier = subscriptions(db)
        with transaction(db):
            replace_subscriptions(db, earlier.union(self._filters))
        link.subscribe(self._filters, qos=1)
        link.unsubscribe(sorted(earlier.difference(self._filters)))  # last, so that nothing falls between
        self._catch_up(link, inbox, stop, has_backlog=has_backlog)
        if stop.is_set():
            return
        with transaction(db):
            replace_subscriptions(db, self._filters)
        if problem := link.refusal:
            if len(link.refused) == len(self._filters):
                link.close()
                raise BrokerError(problem)
            log.warning("some topics cannot be heard", problem=problem)
        inbox.note_listening()
        self._problem, self.subscribed_since = problem, self.subscribed_since or now()
        log.info("subscribed", filters=len(self._filters) - len(link.refused))

    def _catch_up(self, link: Link, inbox: Inbox, stop: Event, *, has_backlog: bool) -> None:
        """Read what has waited. MQTT does not mark its end, so that is found by round trips.

        The broker sends a window of messages, and the next once those are acknowledged. When it answers a
        request having sent less than a full window, it has no more.
        """
        inbox.is_catching_up = has_backlog
        window = 1
        while not stop.is_set():
            while link.unanswered and not stop.is_set():
                link.turn(_IDLE_SECONDS)
                if inbox.ledger.unwritten > LARGEST_BATCH:
                    self._commit(inbox)
            count = len(inbox.unacknowledged)
            self._settle(link, inbox)
            if count < window or not has_backlog:
                break
            window = count
            link.start_round_trip()
        inbox.is_catching_up = False

    def _listen(self, link: Link, inbox: Inbox, stop: Event) -> None:
        """Until a stop, or new settings."""
        subscribed_at, wait = time.monotonic(), _IDLE_SECONDS
        pace = Pace(has_asked_for_window=link.client.protocol == MQTTv5)
        while not stop.is_set() and self._wanted is self._settings:
            if link.refused and time.monotonic() - subscribed_at > _RESUBSCRIBE_SECONDS:
                subscribed_at = time.monotonic()
                link.subscribe(list(link.refused), qos=1)
                self._catch_up(link, inbox, stop, has_backlog=False)
                self._problem = link.refusal
            if (jump := self._jumps.take()) > 0 and inbox.reread_early(jump):
                self._on_readings()
            if time.monotonic() - self._last_turn > KEEPALIVE_SECONDS:  # the process was held up
                self._settle(link, inbox)  # so that what came before is not counted in the broker's window
                link.start_round_trip()
                self._catch_up(link, inbox, stop, has_backlog=True)
            was_busy, present = link.turn(wait), time.monotonic()
            if present - self._last_turn > KEEPALIVE_SECONDS:
                continue
            self._last_turn = present
            if was_busy:
                pace.hear(present)
            waiting = inbox.messages, len(inbox.unacknowledged)
            wait = min(pace.patience(present, *waiting, inbox.ledger.unwritten), _IDLE_SECONDS)
            if not wait:
                self._settle(link, inbox)
                inbox.note_listening()
                pace.note_commit(present, time.monotonic(), *waiting)
                wait = _IDLE_SECONDS
            if self._settings.mqtt.sparkplug_rebirth:
                self._ask_for_rebirths(link, inbox.decoder.sparkplug.rebirths_wanted)
        self._settle(link, inbox)
        if self.subscribed_since is not None:
            inbox.note_listening(is_last=True)

    def _settle(self, link: Link, inbox: Inbox) -> None:
        self._last_turn = time.monotonic()
        self._commit(inbox)
        link.acknowledge(inbox.unacknowledged)
        inbox.unacknowledged.clear()
        inbox.tally.sum_up()

    def _commit(self, inbox: Inbox) -> None:
        stored, is_lull = inbox.commit(), not inbox.messages
        self._figures["readings"] += stored
        self._figures["messages"] += inbox.messages
        self._figures["bad_messages"] += inbox.tally.total - inbox.counted_bad
        inbox.messages, inbox.counted_bad = 0, inbox.tally.total
        self._is_all_early = inbox.early_in_a_row >= _EARLY_IN_A_ROW
        if stored and self._news_since is None:
            self._news_since = time.monotonic()
        # Told at each commit of a flood, the pipeline would roll the same open step up again and again.
        if self._news_since and (is_lull or time.monotonic() - self._news_since > _NEWS_HELD_SECONDS):
            self._news_since = None
            self._on_readings()

    def _ask_for_rebirths(self, link: Link, wanted: set[str]) -> None:
        if not wanted:
            return
        asked = {topic: then for topic, then in self._rebirths_asked.items() if now() - then < _REBIRTH_EVERY}
        for topic in wanted.difference(asked):
            link.client.publish(topic, rebirth_request(now()))
            asked[topic] = now()
        self._rebirths_asked = asked
        wanted.clear()


def _report_lost_session(db: Database) -> None:
    detail = "what was published while loadvane was away is lost; turn on the broker's persistence"
    log.warning("the broker has forgotten the session", detail=detail)
    with transaction(db):
        report_problems(db, [Problem("broker", "session forgotten", 1, now(), detail)])
