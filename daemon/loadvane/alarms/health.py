"""Alarms about loadvane itself: one for each part that needs a person. No I/O and no clock."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from loadvane.alarms.actions import ended
from loadvane.alarms.alarm import Alarm, Event, State, Transition, alarm_id
from loadvane.config.alarms import Severity
from loadvane_models.detect.conditions import Kind


class Complaint(NamedTuple):
    title: str
    text: str
    onset: int
    severity: Severity = Severity.MAJOR


def health_events(
    listed: Iterable[Alarm], due: Mapping[str, Complaint], unsettled: Collection[str], site: str, now: int
) -> list[Event]:
    """Raise what is `due`, by part. An alarm clears once its part is neither due nor `unsettled`."""
    events, known = [], set()
    for alarm in listed:
        if alarm.site != site or not (alarm.key in due or alarm.key in unsettled):
            events.append(Event(Transition.CLEARED, now, ended(alarm, State.CLEARED, max(now, alarm.raised))))
            continue
        known.add(alarm.key)
        revised = _described(alarm, due[alarm.key]) if alarm.key in due else alarm
        if alarm.shelved_until is not None and alarm.shelved_until <= now:
            events.append(Event(Transition.UNSHELVED, now, replace(revised, shelved_until=None)))
        elif revised != alarm:
            is_worse = revised.severity is not alarm.severity
            events.append(Event(Transition.UPDATED if is_worse else Transition.REFRESHED, now, revised))
    for part, complaint in due.items():
        if part not in known:
            alarm = Alarm(
                id=alarm_id(site, Kind.HEALTH, part, now),
                site=site,
                meter="",
                point=None,
                key=part,
                kind=Kind.HEALTH,
                onset=min(complaint.onset, now),
                raised=now,
            )
            events.append(Event(Transition.RAISED, now, _described(alarm, complaint)))
    return events


def _described(alarm: Alarm, complaint: Complaint) -> Alarm:
    return replace(
        alarm,
        severity=max(alarm.severity, complaint.severity, key=lambda severity: severity.rank),
        title=complaint.title,
        message=f"{complaint.title}. {complaint.text}",
        recap=f"{complaint.title}.",
    )
