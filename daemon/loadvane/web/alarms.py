"""The alarms' part of the HTTP API."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Request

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
from loadvane.store.alarms import (
    actions_on,
    find_alarm,
    history_of,
    service_changes,
)
from loadvane.store.browsing import page_of_alarms
from loadvane.web.asking import Limit, Offset, sites_named, store
from loadvane.web.records import AlarmRecord, AlarmWithHistory, Outcome, PauseRecord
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


def _describe_wish() -> dict[str, Any]:
    _, schemas = msgspec.json.schema_components([_Wish])
    wish = schemas["_Wish"] | {"title": "Action"}
    wish["properties"]["verb"] = schemas["Verb"]
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": wish}}}}


def alarm_routes(settings: Settings, submit: Callable[[AlarmAction], str]) -> APIRouter:
    router = APIRouter(prefix="/api/v1", tags=["alarms"])

    @router.get("/alarms", response_model=list[AlarmRecord])
    def list_alarms(
        site: str | None = None,
        meter: str | None = None,
        kind: Kind | None = None,
        current: bool = False,
        offset: Offset = 0,
        limit: Limit = 1000,
    ) -> list[dict[str, Any]]:
        """Open alarms and lasting changes, then (unless `current`) those that have ended. Newest first."""
        sites, listed = sites_named(settings, site), current or None
        with store(settings) as db:
            alarms = page_of_alarms(
                db, sites, meter=meter, kind=kind, listed=listed, limit=limit, offset=offset
            )
        return list(map(alarm_record, alarms))

    @router.get("/alarms/{alarm_id}", response_model=AlarmWithHistory)
    def show_alarm(alarm_id: str) -> dict[str, Any]:
        """One alarm, with its history."""
        with store(settings) as db:
            alarm = find_alarm(db, alarm_id)
            return alarm_record(alarm) | {"history": list(map(history_record, history_of(db, alarm.id)))}

    @router.get("/pauses", response_model=list[PauseRecord])
    def list_pauses() -> list[dict[str, Any]]:
        """What has been taken out of service or given a maintenance window, other than in the settings."""
        with store(settings) as db:
            return list(map(pause_record, pauses_in_force(service_changes(db), clock.now())))

    @router.post("/alarms/actions", response_model=Outcome, openapi_extra=_describe_wish())
    def act(wish: Annotated[_Wish, Depends(_read_wish)]) -> dict[str, str]:
        """Act on alarms, or on a meter. The answer comes once it is done."""
        until, start = (None if time is None else clock.millis(time) for time in (wish.until, wish.start))
        action = AlarmAction(wish.verb, wish.site, (), wish.meter, wish.who, wish.comment, until, start)
        with store(settings) as db:
            check_action(action, clock.now())
            if action.verb.is_for_meters:
                check_meter(settings, action, pauses_in_force(service_changes(db), clock.now()))
            actions = actions_on(db, wish.alarms, action) if wish.alarms else [action]
            return {"outcome": " ".join(map(submit, actions))}

    return router
