"""Carry one route's notices from the outbox to a webhook or through Apprise."""

import msgspec

from loadvane.alarms.actions import pauses_in_force
from loadvane.alarms.alarm import Alarm, State
from loadvane.clock import HOUR
from loadvane.config.settings import Settings
from loadvane.notify.channels import AppriseChannel, JsonPost
from loadvane.notify.notices import News, Notice, digest_notice, news_notice, trial_notice
from loadvane.notify.routing import Ledger, Router, Waiting
from loadvane.store.alarms import events_after, find_alarms, service_changes
from loadvane.store.database import Database, snapshot, transaction
from loadvane.store.outbox import last_sequence, load_progress, save_progress

RECENT = HOUR  # of what was recorded before, a new route is told only what is still open


class Courier:
    def __init__(self, settings: Settings, name: str, receiver: str) -> None:
        route = settings.notify.routes[name]
        self._name, self._receiver, self._settings = name, receiver, settings
        self._router = Router(route, settings.sites)
        self._channel = AppriseChannel(name, route) if route.via == "apprise" else JsonPost(name, route)

    def deliver(self, db: Database, now: int, *, hurry: bool = False) -> bool:
        """Send a notice, if one is due. `hurry`: do not wait for more alarms to gather."""
        stored = load_progress(db, self._receiver, Ledger)
        before = msgspec.json.encode(stored)
        ledger = stored or self._new_ledger(db, now)
        if ledger.unsent is None:
            with snapshot(db):
                ledger.unsent = self._write(db, ledger, now, hurry)
            if msgspec.json.encode(ledger) != before:
                self._save(db, ledger)
        if ledger.unsent is None:
            return False
        self._channel.send(ledger.unsent)
        ledger.unsent = None
        self._save(db, ledger)
        return True

    def send_directly(self, alarm: Alarm, now: int) -> None:
        if self._router.wants(alarm):
            self._channel.send(news_notice(self._name, [(News.RAISED, alarm)], self._settings, now))

    def send_test(self, now: int) -> None:
        self._channel.send(trial_notice(self._name, now))

    def _new_ledger(self, db: Database, now: int) -> Ledger:
        cursor = last_sequence(db, now - RECENT)
        unheeded = (alarm for alarm in find_alarms(db, listed=True) if alarm.status == "unacknowledged")
        waiting = {alarm.id: Waiting(now, replayed=False) for alarm in unheeded if self._router.wants(alarm)}
        return Ledger(cursor, digest_at=now, waiting=waiting)

    def _write(self, db: Database, ledger: Ledger, now: int, hurry: bool) -> Notice | None:
        router = self._router
        while events := events_after(db, ledger.cursor):
            router.take(ledger, events)
        alarms = find_alarms(db, ids=ledger.waiting.keys() | ledger.told.keys())
        if items := router.news(ledger, alarms, now, hurry=hurry):
            return news_notice(self._name, items, self._settings, now)
        if not router.is_digest_due(ledger, now):
            return None
        since, ledger.digest_at = ledger.digest_at, now
        alarms = [
            a for a in find_alarms(db, since=since) if router.concerns(a) and a.state is not State.DISMISSED
        ]
        pauses = [pause for pause in pauses_in_force(service_changes(db), now) if pause.site in router.sites]
        return digest_notice(self._name, alarms, pauses, self._settings, now)

    def _save(self, db: Database, ledger: Ledger) -> None:
        with transaction(db):
            save_progress(db, self._receiver, ledger)
