"""Turn the problems that last into alarms, and get them out even when nothing can be stored."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from threading import Event
from typing import NamedTuple

import structlog

from loadvane import clock
from loadvane.alarms import alarm as alarms
from loadvane.alarms.health import Complaint, health_events
from loadvane.clock import SECOND
from loadvane.config.alarms import Severity
from loadvane.config.settings import Settings
from loadvane.health import Health
from loadvane.notify.direct import DirectDelivery
from loadvane.store.alarms import find_alarms, record_events
from loadvane.store.database import Database, open_database, transaction
from loadvane.store.faults import StorageFault, storage_fault
from loadvane_models.detect.conditions import Kind

LOOK_EVERY_SECONDS = 10.0
SETTLED_AFTER_SECONDS = 120.0


class _Rule(NamedTuple):
    title: str
    patience: int = 1  # times health.alarm_after
    severity: Severity = Severity.MAJOR


_RULES = {
    "mqtt": _Rule("loadvane is not getting its readings"),
    "publisher": _Rule("loadvane cannot publish its alarms on MQTT"),
    "influxdb": _Rule("loadvane cannot write to InfluxDB"),
    "pipeline": _Rule("loadvane's forecasts are impaired", 12),  # the next steps may well succeed
    "weather": _Rule("loadvane cannot fetch the weather", 96, Severity.MINOR),
    "storage": _Rule("loadvane is short of storage"),
    "database": _Rule("loadvane's database was damaged", 0),
    "clock": _Rule("The clock of loadvane's computer is wrong"),
    "settings": _Rule("loadvane did not take its new settings"),
    "crash": _Rule("loadvane stopped on an error of its own", 0),
    "disk": _Rule("loadvane cannot store anything, and has stopped watching", 0, Severity.CRITICAL),
}
# Each of these fails when the other part does, which has the one alarm.
_FOLLOWS = {"publisher": "mqtt", "acknowledger": "mqtt", "home assistant": "mqtt"}

log = structlog.get_logger()


class Situation(NamedTuple):
    settings: Settings
    healths: Mapping[str, Health]  # by part
    is_working: bool  # false while the store, and so the outbox, is out of use


@dataclass
class _Spell:
    """When a part's problem was first and last seen, on the monotonic clock."""

    first: float
    last: float


class HealthAlarms:
    name = "health alarms"

    def __init__(self, look: Callable[[], Situation], on_fault: Callable[[StorageFault], None]) -> None:
        self._look, self._on_fault = look, on_fault
        self._spells: dict[str, _Spell] = {}
        self._working_since = time.monotonic()
        self._unrecorded: list[alarms.Event] = []
        self._direct: dict[str, DirectDelivery] = {}  # by part, for as long as its alarm lasts

    def health(self) -> Health:
        return Health()

    def run(self, stop: Event) -> None:
        while not stop.wait(min(LOOK_EVERY_SECONDS, _delay(self._look().settings) / 4)):
            try:
                self._review(self._look())
            except Exception as error:
                if (fault := storage_fault(error)) is None:
                    raise
                self._on_fault(fault)

    def _review(self, situation: Situation) -> None:
        settings, now = situation.settings, time.monotonic()
        settled_after = min(SETTLED_AFTER_SECONDS, _delay(settings))
        due = self._due(situation, now)
        self._spells = {part: s for part, s in self._spells.items() if now - s.last < settled_after}
        if not situation.is_working:
            self._working_since = now
            self._send_directly(settings, due)
            return
        with open_database(settings.state_dir) as db:
            if self._unrecorded:
                with transaction(db):
                    record_events(db, self._unrecorded, clock.now())
                self._unrecorded = []
            # A part that has just started has not yet found out whether its problem is still there.
            is_early = now - self._working_since < settled_after
            record_health(db, settings, due, lambda part: is_early or part in self._spells)
        if not is_early:
            self._direct = {}

    def _due(self, situation: Situation, now: float) -> dict[str, Complaint]:
        due = {}
        for part, health in situation.healths.items():
            if health.problem is None or situation.healths.get(_FOLLOWS.get(part, ""), Health()).problem:
                continue
            spell = self._spells.setdefault(part, _Spell(now, now))
            spell.last, rule = now, _rule(part, health)
            if now - spell.first >= rule.patience * _delay(situation.settings):
                onset = clock.now() - round(SECOND * (now - spell.first))
                due[part] = Complaint(rule.title, health.problem, onset, rule.severity)
        return due

    def _send_directly(self, settings: Settings, due: Mapping[str, Complaint]) -> None:
        new = {part: complaint for part, complaint in due.items() if part not in self._direct}
        for event in health_events([], new, (), _site(settings), clock.now()):
            _log(event)
            self._unrecorded.append(event)
            self._direct[event.alarm.key] = DirectDelivery(settings, event)
        for delivery in self._direct.values():
            delivery.attempt()


def record_crash(settings: Settings, problem: str) -> None:
    """For the next start to send, if this process cannot."""
    complaint = Complaint(_RULES["crash"].title, problem, clock.now())
    with open_database(settings.state_dir) as db:
        record_health(db, settings, {"crash": complaint}, lambda _: True)


def record_health(
    db: Database, settings: Settings, due: Mapping[str, Complaint], is_unsettled: Callable[[str], bool]
) -> None:
    def changes() -> list[alarms.Event]:
        listed = find_alarms(db, kind=Kind.HEALTH, listed=True)
        unsettled = [alarm.key for alarm in listed if is_unsettled(alarm.key)]
        return health_events(listed, due, unsettled, _site(settings), clock.now())

    if changes():  # most looks then need no lock
        with transaction(db):
            events = changes()
            record_events(db, events, clock.now())
        for event in events:
            _log(event)


def _rule(part: str, health: Health) -> _Rule:
    if health.is_stalled:
        return _Rule(f"loadvane's {part} has stalled")
    return _RULES.get(part, _Rule(f"loadvane's {part} is not working"))


def _delay(settings: Settings) -> float:
    return settings.health.alarm_after.total_seconds()


def _site(settings: Settings) -> str:
    """Every alarm belongs to a site, and there is to be one alarm however many sites there are."""
    return next(iter(settings.sites))


def _log(event: alarms.Event) -> None:
    if event.name in (alarms.Transition.RAISED, alarms.Transition.CLEARED):
        log.warning(f"health alarm {event.name}", id=event.alarm.id, message=event.alarm.message)
