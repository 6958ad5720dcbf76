"""Keep an Alertmanager's alerts in step with the open alarms."""

from typing import Any

from msgspec import Struct

from loadvane.alarms.alarm import Alarm, State
from loadvane.clock import HOUR, MINUTE, iso
from loadvane.config.settings import Settings
from loadvane.notify.channels import JsonPost
from loadvane.notify.notices import trial_notice
from loadvane.notify.routing import Router
from loadvane.store.alarms import find_alarms
from loadvane.store.database import Database, transaction
from loadvane.store.outbox import last_sequence, load_progress, save_progress

# Alertmanager forgets its alerts when it restarts, so they are repeated, and so for a while is their end.
REPEAT_EVERY, REPEAT_END_FOR = MINUTE, 5 * MINUTE
# Long enough that the daemon's own restart, or a power cut, does not resolve them and fire them again.
VALID_FOR = 6 * HOUR


class _Alert(Struct):
    labels: dict[str, str]
    annotations: dict[str, str]
    start: int
    end: int | None = None

    def posted(self, now: int) -> dict[str, Any]:
        end = self.end or now + VALID_FOR
        times = {"startsAt": iso(min(self.start, end, now)), "endsAt": iso(end)}
        return {"labels": self.labels, "annotations": self.annotations} | times


class AlertmanagerCourier:
    def __init__(self, settings: Settings, name: str, receiver: str) -> None:
        route = settings.notify.routes[name]
        self._name, self._receiver, self._http = name, receiver, settings.http
        self._router = Router(route, settings.sites)
        self._channel = JsonPost(name, route, "/api/v2/alerts")
        self._sequence, self._posted_at = -1, 0

    def deliver(self, db: Database, now: int, *, hurry: bool = False) -> bool:
        """Post all the alerts, if an alarm has changed or it is time to repeat them."""
        sequence = last_sequence(db)
        if sequence == self._sequence and 0 <= now - self._posted_at < REPEAT_EVERY:
            return False
        known = load_progress(db, self._receiver, list[_Alert]) or []
        open_alarms = (a for a in find_alarms(db, listed=True) if a.state is State.OPEN and not a.is_muted)
        firing = [_alert(alarm) for alarm in open_alarms if self._router.wants(alarm)]
        # Labels are an alert's identity, so a new severity or kind ends one alert and starts another.
        labels = [alert.labels for alert in firing]
        ended = [
            _Alert(a.labels, a.annotations, a.start, a.end or now) for a in known if a.labels not in labels
        ]
        # Noted first, so that whatever Alertmanager may have got is sure to be resolved.
        self._save(db, known, firing + ended)
        if firing or ended:
            self._channel.send([self._linked(alert, now) for alert in firing + ended])
        self._save(db, firing + ended, firing + [a for a in ended if now - (a.end or now) < REPEAT_END_FOR])
        self._sequence, self._posted_at = sequence, now
        return bool(firing or ended)

    def send_directly(self, alarm: Alarm, now: int) -> None:
        if self._router.wants(alarm):
            self._channel.send([self._linked(_alert(alarm), now)])

    def send_test(self, now: int) -> None:
        notice = trial_notice(self._name, now)
        labels = {"alertname": "LoadvaneTest", "id": notice.id, "severity": self._router.route.severity.value}
        alert = _Alert(labels, {"summary": notice.title, "description": notice.text}, now, now + 5 * MINUTE)
        self._channel.send([alert.posted(now)])

    def _linked(self, alert: _Alert, now: int) -> dict[str, Any]:
        link = self._http.alarm_link(alert.labels["id"])
        return alert.posted(now) | ({"generatorURL": link} if link else {})

    def _save(self, db: Database, before: list[_Alert], alerts: list[_Alert]) -> None:
        if alerts != before:
            with transaction(db):
                save_progress(db, self._receiver, alerts)


def _alert(alarm: Alarm) -> _Alert:
    labels = {
        "alertname": "LoadvaneAlarm",
        "id": alarm.id,
        "site": alarm.site,
        "meter": alarm.meter,
        "kind": alarm.kind.value,
        "severity": alarm.severity.value,
    }
    annotations = {"summary": alarm.title, "description": alarm.message, "status": alarm.status}
    return _Alert({name: value for name, value in labels.items() if value}, annotations, alarm.raised)
