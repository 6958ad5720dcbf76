"""A settings file and a state folder with two years of alarms, made by bulk insert.

The first site also has two years of hourly steps and forecasts, and the others have 30 days.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from loadvane import clock
from loadvane.alarms import alarm as alarms
from loadvane.clock import DAY, HOUR
from loadvane.store.alarms import record_events
from loadvane.store.database import Database, open_database, transaction
from loadvane.store.models import TRAININGS_KEPT, TrainingRecord, record_training
from loadvane.store.points import point_id
from loadvane.store.standings import Standing, write_standings
from loadvane_models.detect.conditions import Kind
from loadvane_models.forecast.summary import ModelSummary, Verdict
from tests.servers import free_port

METERS = ("main", "cooling", "heating")
LENGTH, RECENT, ALARM_EVERY = 730 * DAY, 30 * DAY, 15 * DAY
SIZES = {"1 site": 1, "200 sites": 200}


def make_store(folder: Path, site_count: int, broker: str | None = None) -> Path:
    """Gives the settings file."""
    sites = [f"site{number}" for number in range(site_count)]
    lines = ['state_dir = "state"', f'http.listen = "127.0.0.1:{free_port()}"']
    lines += [f'mqtt.url = "{broker}"'] if broker else []
    for site in sites:
        lines += [f"[sites.{site}]", 'timezone = "Europe/London"', 'country = "GB"']
        for meter in METERS:
            lines += [f"[sites.{site}.points.{meter}]", f'topic = "bas/{site}/{meter}"']
            lines += ['kind = "power"', 'unit = "kW"', 'value = "v"', 'time = "t"']
    config = folder / "loadvane.toml"
    config.write_text("\n".join(lines), encoding="utf-8")
    with open_database(folder / "state", durable=False) as db:
        fill(db, sites)
    return config


def fill(db: Database, sites: list[str]) -> None:
    end = clock.now() // HOUR * HOUR
    times = np.arange(end - LENGTH, end, HOUR)
    normal = 100 + 50 * np.sin(2 * np.pi * times / DAY)
    load = normal + np.random.default_rng(0).normal(0, 4, len(times))
    db.execute("CREATE TEMP TABLE pattern (time INTEGER PRIMARY KEY, load, normal)")
    db.executemany("INSERT INTO pattern VALUES (?, ?, ?)", np.c_[times, load, normal].tolist())
    for number, site in enumerate(sites):
        start = end - (RECENT if number else LENGTH)
        with transaction(db):
            points = [point_id(db, site, meter) for meter in METERS]
            write_standings(db, site, [Standing(point, "trained", end, end) for point in points])
            for meter, point in zip(METERS, points, strict=True):
                db.execute(
                    "INSERT INTO steps SELECT ?, time, load, 1, 0 FROM pattern WHERE time >= ?",
                    (point, start),
                )
                db.execute(
                    """INSERT INTO forecasts SELECT ?, time, normal, normal - 7, normal + 7,
                       normal, normal, normal, normal, normal - 9, normal + 9 FROM pattern WHERE time >= ?""",
                    (point, start),
                )
                record_events(db, list(alarms_of(site, meter, point, end, is_open=number % 5 == 0)), end)
            verdicts = [Verdict("ga_tcn", str(p), True, "better", 0, end, 8760, 3, 4, 9) for p in points]
            for _ in range(1 if number else TRAININGS_KEPT):
                record_training(db, site, TrainingRecord(end, "due", ModelSummary(verdicts=verdicts)))


def alarms_of(site: str, meter: str, point: int, end: int, is_open: bool) -> Iterator[alarms.Event]:
    figures = alarms.Figures("kW", 20, 100, 120, amount=480, amount_unit="kWh", cost=96, currency="£")
    for number in range(LENGTH // ALARM_EVERY):
        onset = end - DAY - number * ALARM_EVERY - point % 24 * HOUR
        ended = None if is_open and not number else onset + DAY
        names = {"id": alarms.alarm_id(site, meter, number), "site": site, "meter": meter, "key": str(number)}
        times = {"onset": onset, "raised": onset + HOUR, "cleared": ended, "ended": ended}
        words = {"title": f"{meter}: above normal", "message": "It has run 20 kW above normal. " * 6}
        state = alarms.State.CLEARED if ended else alarms.State.OPEN
        alarm = alarms.Alarm(
            point=point, kind=Kind.SUSTAINED, state=state, figures=figures, **names, **times, **words
        )
        yield alarms.Event(alarms.Transition.RAISED, alarm.raised, alarm)
