"""How each meter stands, in the form that is published and shown."""

from typing import Any

from loadvane.clock import iso
from loadvane.pipeline.roster import Roster
from loadvane.pipeline.state import MeterState, SiteState
from loadvane.store.database import Database
from loadvane.store.forecasts import forecasts_between, outlook_of
from loadvane.store.steps import steps_between


def stage_of(meter: MeterState | None) -> str:
    if meter is None:
        return "waiting"
    if not meter.comparator.ready:
        return "learning"
    return "trained" if meter.blend.stage == "trained" else "profile"


def meter_state(db: Database, roster: Roster, state: SiteState, key: str) -> dict[str, Any]:
    """The last judged step, and the alarms that are listed now."""
    meter, alarms = state.meters.get(key), state.point(key).annunciator.alarms
    time = reading = expected = None
    if meter is not None:
        start = meter.cursor - roster.site.grid.step
        time = iso(start)
        reading = next(iter(steps_between(db, int(key), start, meter.cursor)["value"].dropna()), None)
        expected = next(iter(forecasts_between(db, int(key), start, meter.cursor)["expected"].dropna()), None)
    return {
        "site": roster.name,
        "meter": roster.names[key],
        "stage": stage_of(meter),
        "time": time,
        "unit": roster.points[key].unit,
        "reading": reading,
        "expected": expected,
        "in_alarm": any(alarm.cleared is None for alarm in alarms),
        "alarms": [alarm.id for alarm in alarms],
    }


def meter_forecast(db: Database, roster: Roster, state: SiteState, key: str) -> dict[str, Any] | None:
    """The forecast of the step now running, and the outlook."""
    meter = state.meters.get(key)
    if meter is None or not meter.has_issued or meter.forecast is None:
        return None
    outlook = [row for row in outlook_of(db, int(key)) if row.time >= meter.cursor]
    return {
        "site": roster.name,
        "meter": roster.names[key],
        "stage": stage_of(meter),
        "time": iso(meter.cursor),
        "unit": roster.points[key].unit,
        "forecast": meter.forecast.value,
        "lower": meter.forecast.lower,
        "upper": meter.forecast.upper,
        "members": meter.members,
        "outlook": [row._asdict() | {"time": iso(row.time)} for row in outlook],
    }
