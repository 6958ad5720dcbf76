"""Settings, steps and alarms for the console to show."""

from datetime import UTC, datetime
from functools import partial

import numpy as np
from fastapi.testclient import TestClient

from loadvane import clock
from loadvane.alarms.alarm import Alarm, Event, Figures, Transition
from loadvane.clock import DAY, HOUR
from loadvane.config.loading import parse_settings
from loadvane.pipeline.requests import submit
from loadvane.store.alarms import record_events
from loadvane.store.forecasts import Expected, Issued, Outlook, add_forecasts, replace_outlook
from loadvane.store.points import point_id
from loadvane.store.standings import Standing, read_standings, write_standings
from loadvane.store.steps import replace_steps
from loadvane.web.app import build_app
from loadvane_models.detect.conditions import Kind
from loadvane_models.series.pieces import STEP, records

POWER = {"kind": "power", "unit": "kW"}
NOON = clock.millis(datetime(2026, 3, 10, 12, tzinfo=UTC))


def settings_of(tmp_path, sites, timezone="UTC", step="1h", **sections):
    tables = {name: {"timezone": timezone, "step": step, "points": points} for name, points in sites.items()}
    return parse_settings({"state_dir": tmp_path / "state", "sites": tables} | sections, "the test")


def client_of(settings, parts=(), is_subscribed=True, url="http://127.0.0.1:8321"):
    app = build_app(settings, parts, lambda: is_subscribed, partial(submit, settings))
    return TestClient(app, base_url=url, headers={"Accept": "text/html"})


def add_meter(db, site, name, end=NOON, values=(100.0,) * 48, normal=100.0, stage="trained", step=HOUR):
    point, times = point_id(db, site, name), end - step * np.arange(len(values), 0, -1)
    replace_steps(db, point, 0, end, records(STEP, times, values, 1, False))
    if normal is not None:
        band = normal, normal - 5, normal + 5
        issued = [Issued(time, *band, None, None, None) for time in times.tolist()]
        add_forecasts(db, point, issued, [Expected(time, *band) for time in times.tolist()])
        replace_outlook(db, point, [Outlook(time, *band, False) for time in range(end, end + DAY, step)])
    if stage:
        own = {id_ for (id_,) in db.execute("SELECT id FROM points WHERE site = ?", (site,))} - {point}
        others = [standing for id_, standing in read_standings(db).items() if id_ in own]
        write_standings(db, site, [*others, Standing(point, stage, end, end)])


def add_alarm(db, site, meter, onset=NOON - 5 * HOUR, amount=None, kind=Kind.SUSTAINED, **fields):
    figures = Figures("kW", amount=amount, amount_unit="kWh", cost=amount and amount / 4, currency="£")
    count = db.execute("SELECT count(*) FROM alarms").fetchone()[0]
    names = {
        "id": f"{count:012x}",
        "site": site,
        "meter": meter,
        "key": str(count),
        "title": f"{meter}: {kind}",
    }
    point = point_id(db, site, meter) if meter else None
    alarm = Alarm(
        point=point, kind=kind, onset=onset, raised=onset + HOUR, figures=figures, **names, **fields
    )
    record_events(db, [Event(Transition.RAISED, alarm.raised, alarm)], alarm.raised)
    return alarm
