"""Alarms as they now stand, and all that has happened to them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from loadvane.alarms.actions import AlarmAction, refusal
from loadvane.alarms.alarm import ID_LENGTH, Alarm, Event, Transition
from loadvane.errors import ActionError
from loadvane.store.database import Database
from loadvane.store.records import decode
from loadvane_models.detect.conditions import Kind

_encode = msgspec.json.Encoder().encode
_ALARMS = "SELECT alarm, points.name FROM alarms LEFT JOIN points ON points.id = point"


class UnknownAlarmError(ActionError):
    """No alarm has that id."""


class Logged(NamedTuple):
    sequence: int
    recorded: int
    replayed: bool
    event: Event


def record_events(db: Database, events: Sequence[Event], now: int, replayed: bool = False) -> None:
    """Update the alarms, and queue the events for every receiver. `now` is by the clock."""
    if not events:
        return
    latest = {event.alarm.id: event.alarm for event in events}
    db.executemany(
        "INSERT OR REPLACE INTO alarms VALUES (?, ?, ?, ?, ?, ?)",
        ((a.id, a.site, a.point, a.raised, a.ended, _encode(a)) for a in latest.values()),
    )
    db.executemany(
        "INSERT INTO alarm_events (alarm, site, recorded, replayed, event) VALUES (?, ?, ?, ?, ?)",
        (
            (e.alarm.id, e.alarm.site, now, replayed, _encode(e))
            for e in events
            if e.name is not Transition.REFRESHED
        ),
    )


def find_alarms(
    db: Database,
    *,
    sites: Collection[str] | None = None,
    meter: str | None = None,
    kind: Kind | None = None,
    ids: Collection[str] | None = None,
    listed: bool = False,
    since: int | None = None,
) -> list[Alarm]:
    """Oldest first. `listed`: only open alarms and lasting changes. `since`: not ended before then."""
    filters = {
        "alarms.site IN (SELECT value FROM json_each(?))": None if sites is None else _as_json(sites),
        "alarms.id IN (SELECT value FROM json_each(?))": None if ids is None else _as_json(ids),
        "(ended IS NULL OR ended >= ?)": since,
    }
    used = {clause: value for clause, value in filters.items() if value is not None}
    where = " AND ".join(["ended IS NULL" if listed else "1", *used])
    rows = db.execute(f"{_ALARMS} WHERE {where} ORDER BY raised, alarms.id", list(used.values()))
    alarms = (_with_present_name(*row) for row in rows)
    return [a for a in alarms if (meter is None or meter in (a.meter, a.part)) and kind in (None, a.kind)]


def find_alarm(db: Database, prefix: str) -> Alarm:
    """The one alarm whose id starts with `prefix`."""
    start = prefix.strip().lower()
    if not (0 < len(start) <= ID_LENGTH and start.isascii()):
        raise UnknownAlarmError(f"{prefix!r:.40} is not an alarm's id.")
    rows = db.execute(f"{_ALARMS} WHERE alarms.id BETWEEN ?1 AND ?1 || 'g' LIMIT 2", (start,)).fetchall()
    if not rows:
        raise UnknownAlarmError(f'No alarm\'s id starts with "{start}".')
    if len(rows) > 1:
        raise ActionError(f'Several alarms\' ids start with "{start}". Give more of it.')
    return _with_present_name(*rows[0])


def history_of(db: Database, alarm_id: str) -> list[Event]:
    rows = db.execute("SELECT event FROM alarm_events WHERE alarm = ? ORDER BY sequence", (alarm_id,))
    return [decode(event, Event) for (event,) in rows]


def events_after(db: Database, sequence: int, limit: int = 500, site: str | None = None) -> list[Logged]:
    """In the order in which they were recorded. Start from 0, and go on from the last one's sequence."""
    rows = db.execute(
        f"""SELECT sequence, recorded, replayed, event FROM alarm_events
            WHERE sequence > ?1 AND {"?3 IS NULL" if site is None else "site = ?3"} ORDER BY 1 LIMIT ?2""",
        (sequence, limit, site),
    )
    return [Logged(number, time, bool(replayed), decode(e, Event)) for number, time, replayed, e in rows]


def record_service_change(db: Database, action: AlarmAction, now: int) -> None:
    """Keep a record of an action on meters, which need not touch any alarm. Others are ignored."""
    if action.verb.is_for_meters:
        db.execute("INSERT INTO service_changes (time, action) VALUES (?, ?)", (now, _encode(action)))


def service_changes(db: Database) -> list[AlarmAction]:
    """Oldest first. Each has a `start`."""
    rows = db.execute("SELECT time, action FROM service_changes ORDER BY id")
    actions = ((time, decode(action, AlarmAction)) for time, action in rows)
    return [replace(action, start=action.start or time) for time, action in actions]


def actions_on(db: Database, prefixes: Sequence[str], wish: AlarmAction) -> list[AlarmAction]:
    """`wish` for the alarms that a user named, as one action a site. If any cannot be done, none is."""
    by_site: dict[str, dict[str, None]] = {}
    for prefix in prefixes:
        alarm = find_alarm(db, prefix)
        if reason := refusal(alarm, wish.verb):
            raise ActionError(f"Alarm {alarm.id} {reason}.")
        by_site.setdefault(alarm.site, {})[alarm.id] = None
    return [replace(wish, site=site, alarms=tuple(ids)) for site, ids in by_site.items()]


def _as_json(texts: Collection[str]) -> str:
    return _encode(list(texts)).decode()


def _with_present_name(stored: bytes, name: str | None) -> Alarm:
    alarm = decode(stored, Alarm)
    return alarm if name in (None, alarm.meter) else replace(alarm, meter=name)
