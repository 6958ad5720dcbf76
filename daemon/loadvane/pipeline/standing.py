"""How each meter stands, in the form that is published and shown."""

from typing import Any

from loadvane.clock import iso
from loadvane.pipeline.roster import Roster
from loadvane.pipeline.state import SITE_KEY, MeterState, SiteState
from loadvane.store.database import Database
from loadvane.store.forecasts import forecasts_between, outlook_of
from loadvane.store.standings import Stage, Standing
from loadvane.store.steps import steps_between


def stage_of(meter: MeterState | None) -> Stage:
    if meter is None:
        return "waiting"
    if not meter.comparator.ready:
        return "learning"
    return "trained" if meter.blend.is_trained else "profile"


def standings_of(state: SiteState) -> list[Standing]:
    return [Standing(int(key), stage_of(m), m.cursor, m.last_read) for key, m in state.meters.items()]


def meter_state(db: Database, roster: Roster, state: SiteState, key: str) -> dict[str, Any]:
    """The last judged step, and the alarms that are listed now."""
    meter, alarms = state.meters.get(key), state.point(key).annunciator.alarms
    if key in state.silences.together or state.point(key).gap_alarm_on == SITE_KEY:
        alarms = [*alarms, *state.point(SITE_KEY).annunciator.alarms]  # one alarm speaks for them all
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
