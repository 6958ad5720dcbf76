"""The alarms' part of the HTTP API."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Query, Request

from loadvane import clock
from loadvane.alarms.actions import (
    AlarmAction,
    Verb,
    check_action,
    check_meter,
    pause_record,
    pauses_in_force,
)
from loadvane.alarms.alarm import alarm_record, history_record
from loadvane.config.settings import Settings
from loadvane.errors import ActionError
from loadvane.store.alarms import (
    UnknownAlarmError,
    actions_on,
    find_alarm,
    find_alarms,
    history_of,
    service_changes,
)
from loadvane.store.database import Database, open_database
from loadvane_models.detect.conditions import Kind

Time = Annotated[datetime, msgspec.Meta(tz=True)]


class _Wish(msgspec.Struct, forbid_unknown_fields=True):
    verb: Verb
    who: Annotated[str, msgspec.Meta(min_length=1)]
    comment: str = ""
    alarms: Annotated[list[str], msgspec.Meta(max_length=10_000)] = []
    site: str = ""
    meter: str | None = None
    start: Time | None = None
    until: Time | None = None


async def _read_wish(request: Request) -> _Wish:
    # A page on another site can send a form or plain text without asking, but not JSON.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise HTTPException(415, "Send JSON, with Content-Type: application/json.")
    try:
        wish = msgspec.json.decode(await request.body(), type=_Wish)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise HTTPException(422, str(error)) from None
    if wish.verb.is_for_meters and (wish.alarms or not wish.site):
        raise HTTPException(422, f'"{wish.verb}" takes a site and perhaps a meter, and no alarms.')
    if not wish.verb.is_for_meters and (not wish.alarms or wish.site or wish.meter is not None):
        raise HTTPException(422, f'"{wish.verb}" takes a list of alarms, and no site or meter.')
    return wish


def alarm_routes(settings: Settings, submit: Callable[[AlarmAction], str]) -> APIRouter:
    router = APIRouter(prefix="/api/v1")

    @contextmanager
    def store() -> Iterator[Database]:
        try:
            with open_database(settings.state_dir) as db:
                yield db
        except ActionError as error:
            raise HTTPException(404 if isinstance(error, UnknownAlarmError) else 409, str(error)) from None

    @router.get("/alarms")
    def list_alarms(
        site: str | None = None,
        meter: str | None = None,
        kind: Kind | None = None,
        current: bool = False,
        limit: Annotated[int, Query(ge=1)] = 1000,
    ) -> list[dict[str, Any]]:
        """Open alarms and lasting changes, then (unless `current`) those that have ended. Newest first."""
        if site is not None and site not in settings.sites:
            raise HTTPException(404, f"The sites are: {', '.join(settings.sites)}.")
        with store() as db:
            alarms = find_alarms(
                db, sites=[site] if site else settings.sites, meter=meter, kind=kind, listed=current
            )
        alarms.sort(key=lambda alarm: (alarm.ended is not None, -alarm.raised))
        return list(map(alarm_record, alarms[:limit]))

    @router.get("/alarms/{alarm_id}")
    def show_alarm(alarm_id: str) -> dict[str, Any]:
        """One alarm, with its history."""
        with store() as db:
            alarm = find_alarm(db, alarm_id)
            return alarm_record(alarm) | {"history": list(map(history_record, history_of(db, alarm.id)))}

    @router.get("/pauses")
    def list_pauses() -> list[dict[str, Any]]:
        """What has been taken out of service or given a maintenance window, other than in the settings."""
        with store() as db:
            return list(map(pause_record, pauses_in_force(service_changes(db), clock.now())))

    @router.post("/alarms/actions")
    def act(wish: Annotated[_Wish, Depends(_read_wish)]) -> dict[str, str]:
        """Act on alarms, or on a meter. The answer comes once it is done."""
        until, start = (None if time is None else clock.millis(time) for time in (wish.until, wish.start))
        action = AlarmAction(wish.verb, wish.site, (), wish.meter, wish.who, wish.comment, until, start)
        with store() as db:
            check_action(action, clock.now())
            if action.verb.is_for_meters:
                check_meter(settings, action, pauses_in_force(service_changes(db), clock.now()))
            actions = actions_on(db, wish.alarms, action) if wish.alarms else [action]
            return {"outcome": " ".join(map(submit, actions))}

    return router
