"""Publish every transition of every alarm on MQTT, with the retained topics and the daemon's status."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from queue import Empty, SimpleQueue
from threading import Event, Lock
from typing import Any

import msgspec
from paho.mqtt.client import Client
from paho.mqtt.reasoncodes import ReasonCode

from loadvane import clock
from loadvane.alarms.alarm import event_record
from loadvane.broker import check_thread, connect_in_background, hang_up, make_client
from loadvane.config.settings import Settings
from loadvane.health import Health
from loadvane.notify.backoff import Backoff
from loadvane.notify.topics import topic
from loadvane.store.alarms import events_after
from loadvane.store.database import Database, installation_id, open_database, transaction
from loadvane.store.outbox import last_sequence, load_progress, save_progress

RECEIVER = "mqtt"
POLL_SECONDS = 0.25
PATIENCE_SECONDS = 5


class _Outbox:
    """One event of each site is on its way at a time, so that a site's events keep their order.

    A topic that the broker refuses holds up only its own site.
    """

    def __init__(self, settings: Settings, db: Database, client: Client) -> None:
        self._prefix, self._db, self._client = settings.mqtt.prefix, db, client
        self._cursors = load_progress(db, RECEIVER, dict[str, int]) or {}
        self._backoffs = {site: Backoff(topic(self._prefix, site, "alarms")) for site in settings.sites}
        self._unconfirmed: dict[int, tuple[str, int]] = {}  # a site and a sequence, by message id
        self._ready: set[str] = set()  # the sites that may have an event, and have none on its way
        self._newest = 0
        self._answers: SimpleQueue[tuple[int, ReasonCode]] = SimpleQueue()
        client.on_publish = lambda _client, _data, mid, reason, _properties: self._answers.put((mid, reason))
        self.published = 0

    @property
    def problem(self) -> str | None:
        return next((backoff.problem for backoff in self._backoffs.values() if backoff.problem), None)

    def work(self) -> bool:
        """Publish what is due, and wait a moment for answers. False if nothing was on its way."""
        if (newest := last_sequence(self._db)) != self._newest:
            self._newest = newest
            self._ready = self._backoffs.keys() - {site for site, _ in self._unconfirmed.values()}
        if self._client.is_connected():
            for site in [site for site in self._ready if self._backoffs[site].is_due(clock.now())]:
                self._publish_next(site)
        is_busy, before = bool(self._unconfirmed), self.published
        with suppress(Empty):
            self._take_answer(*self._answers.get(timeout=POLL_SECONDS))
            while True:
                self._take_answer(*self._answers.get_nowait())
        if self.published > before:
            with transaction(self._db):
                save_progress(self._db, RECEIVER, self._cursors)
        return is_busy

    def _publish_next(self, site: str) -> None:
        self._ready.remove(site)
        for logged in events_after(self._db, self._cursors.get(site, 0), 1, site):
            record = event_record(logged.event) | {"sequence": logged.sequence, "replayed": logged.replayed}
            # paho sends it again after a reconnection, until the broker answers.
            sent = self._client.publish(
                topic(self._prefix, site, "alarms"), msgspec.json.encode(record), qos=1
            )
            self._unconfirmed[sent.mid] = site, logged.sequence

    def _take_answer(self, mid: int, reason: ReasonCode) -> None:
        if mid not in self._unconfirmed:
            return
        site, sequence = self._unconfirmed.pop(mid)
        backoff = self._backoffs[site]
        self._ready.add(site)
        if reason.is_failure:
            backoff.failed(f"The broker refuses alarms on {backoff.receiver}: {reason}.", clock.now())
        else:
            backoff.succeeded()
            self._cursors[site] = sequence
            self.published += 1


class Publisher:
    name = "publisher"

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._status = topic(settings.mqtt.prefix, "status")
        self._client = make_client(settings.mqtt, client_name(settings, "out"), persistent=False)
        self._client.on_connect = self._on_connect
        self._outbox: _Outbox | None = None
        self._refusal: str | None = None
        self._lock = Lock()
        self._retained: dict[str, bytes] = {}
        self._unsent: set[str] = set()

    def retain(self, levels: Sequence[str], payload: Mapping[str, Any]) -> None:
        """Have the broker hold this under the prefix. While it is away, only a topic's latest waits."""
        name, encoded = topic(self._settings.mqtt.prefix, *levels), msgspec.json.encode(payload)
        with self._lock:
            if self._retained.get(name) != encoded:
                self._retained[name] = encoded
                self._unsent.add(name)

    def run(self, stop: Event) -> None:
        client = self._client
        client.will_set(self._status, "offline", qos=1, retain=True)
        with open_database(self._settings.state_dir) as db:
            self._outbox = _Outbox(self._settings, db, client)
            connect_in_background(client, self._settings.mqtt, persistent=False)
            try:
                while not stop.is_set():
                    check_thread(client)
                    self._outbox.work()
                    self._send_retained()
            finally:
                sign_off(client, self._status)

    def health(self) -> Health:
        outbox, is_connected = self._outbox, self._client.is_connected()
        away = None if is_connected else self._refusal or "Not connected to the broker; alarms wait for it."
        figures = {
            "connected": float(is_connected),
            "alarm_events_published": outbox.published if outbox else 0,
        }
        return Health(away or (outbox.problem if outbox else None), figures)

    def _on_connect(
        self, client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any
    ) -> None:
        self._refusal = f"The broker refuses the connection: {reason}." if reason.is_failure else None
        if not reason.is_failure:
            client.publish(self._status, "online", qos=1, retain=True)
            with self._lock:  # a broker that restarted may have forgotten them
                self._unsent = set(self._retained)

    def _send_retained(self) -> None:
        if self._client.is_connected():
            with self._lock:
                due = {name: self._retained[name] for name in self._unsent}
                self._unsent.clear()
            for name, payload in due.items():
                self._client.publish(name, payload, retain=True)


def publish_pending(settings: Settings) -> str | None:
    """Empty the outbox once, leaving the status alone. Returns the problem, if there is one."""
    client = make_client(settings.mqtt, client_name(settings, "once"), persistent=False)
    with open_database(settings.state_dir) as db:
        cursors = load_progress(db, RECEIVER, dict[str, int]) or {}
        if not any(events_after(db, cursors.get(site, 0), 1, site) for site in settings.sites):
            return None
        outbox = _Outbox(settings, db, client)
        connect_in_background(client, settings.mqtt, persistent=False)
        try:
            published, deadline = 0, time.monotonic() + PATIENCE_SECONDS
            while time.monotonic() < deadline:
                was_connected = client.is_connected()
                if not outbox.work() and was_connected:
                    return outbox.problem
                if outbox.published > published:
                    published, deadline = outbox.published, time.monotonic() + PATIENCE_SECONDS
        finally:
            hang_up(client)
    return "The broker did not take the alarms; they wait for the next run."


def sign_off(client: Client, status: str) -> None:
    """The will is only for a connection that breaks."""
    with suppress(RuntimeError):  # it is not connected
        client.publish(status, "offline", qos=1, retain=True).wait_for_publish(2)
    hang_up(client)


def daemon_id(settings: Settings) -> str:
    """Tells daemons apart, even one that runs on a copy of another's state under its own client id."""
    with open_database(settings.state_dir) as db:
        own = installation_id(db)
    if client_id := settings.mqtt.client_id:
        return sha256(f"{own} {client_id}".encode()).hexdigest()[: len(own)]
    return own


def client_name(settings: Settings, role: str) -> str:
    if settings.mqtt.client_id:
        return f"{settings.mqtt.client_id}-{role}"
    return f"lv-{daemon_id(settings)}-{role}"
